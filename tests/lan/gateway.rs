//! A mock UPnP router on 127.0.0.1.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream, UdpSocket},
    sync::{Arc, Mutex, MutexGuard},
    thread,
    time::Duration,
};

const SERVICE: &str = "urn:schemas-upnp-org:service:WANIPConnection:1";

#[derive(Default)]
pub(crate) struct State {
    /// This address is only compared as text. No test sends anything to it.
    pub(crate) external_ip: &'static str,
    pub(crate) only_permanent: bool,
    pub(crate) only_same_port: bool,
    pub(crate) taken: Option<u16>,
    pub(crate) refusal: Option<(u16, String)>,
    pub(crate) is_silent: bool,
    pub(crate) hangs: bool,
    /// For each outside port, the text `PROTOCOL CLIENT PORT LEASE`.
    pub(crate) mappings: BTreeMap<u16, String>,
    pub(crate) searches: usize,
}

pub(crate) struct Gateway {
    pub(crate) address: SocketAddr,
    state: Arc<Mutex<State>>,
}

impl Gateway {
    pub(crate) fn start() -> Self {
        let ssdp = UdpSocket::bind("127.0.0.1:0").unwrap();
        let http = TcpListener::bind("127.0.0.1:0").unwrap();
        let state = Arc::new(Mutex::new(State { external_ip: "203.0.113.7", ..State::default() }));
        let gateway = Self { address: ssdp.local_addr().unwrap(), state: state.clone() };
        let answer = format!("HTTP/1.1 200 OK\r\nLOCATION: http://{}/root\r\n\r\n", http.local_addr().unwrap());
        let searched = state.clone();
        thread::spawn(move || {
            while let Ok((_, from)) = ssdp.recv_from(&mut [0; 1500]) {
                let mut state = searched.lock().unwrap();
                state.searches += 1;
                if !state.is_silent {
                    let _ = ssdp.send_to(answer.as_bytes(), from);
                }
            }
        });
        thread::spawn(move || {
            for stream in http.incoming().flatten() {
                drop(serve(&stream, &state));
            }
        });
        gateway
    }

    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > 2 {}
    let length = head.to_lowercase().lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = String::new();
    reader.take(length.unwrap_or(0)).read_to_string(&mut body)?;
    if state.lock().unwrap().hangs {
        thread::sleep(Duration::from_secs(60));
    }
    let (code, text) = match head.split(' ').nth(1) {
        Some("/root") => (200, description()),
        Some("/actions") => (200, actions()),
        _ => soap(head.split(['#', '"']).nth(2).unwrap_or_default(), &body, &mut state.lock().unwrap()),
    };
    write!(stream, "HTTP/1.1 {code} Done\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{text}", text.len())
}

fn tag(name: &str, inside: impl std::fmt::Display) -> String {
    format!("<{name}>{inside}</{name}>")
}

fn description() -> String {
    let service = tag("serviceType", SERVICE) + &tag("SCPDURL", "/actions") + &tag("controlURL", "/control");
    tag("root", tag("device", tag("serviceList", tag("service", service))))
}

fn actions() -> String {
    let action = |name, arguments: &str| {
        let argument = |name| tag("argument", tag("name", format!("New{name}")) + &tag("direction", "in"));
        tag("action", tag("name", name) + &tag("argumentList", arguments.split(' ').map(argument).collect::<String>()))
    };
    let add = action("AddPortMapping", "ExternalPort Protocol InternalPort InternalClient LeaseDuration");
    tag("scpd", tag("actionList", add + &action("DeletePortMapping", "ExternalPort Protocol")))
}

fn soap(action: &str, body: &str, state: &mut State) -> (u16, String) {
    let (code, inside) = match perform(action, body, state) {
        Ok(result) => (200, tag(&format!("{action}Response"), result)),
        Err((code, words)) => {
            let error = tag("errorCode", code) + &tag("errorDescription", words);
            (500, tag("Fault", tag("detail", tag("UPnPError", error))))
        }
    };
    (code, tag("Envelope", tag("Body", inside)))
}

fn perform(action: &str, body: &str, state: &mut State) -> Result<String, (u16, String)> {
    let get = |name| body.split_once(&format!("<New{name}>")).unwrap().1.split('<').next().unwrap();
    if action == "GetExternalIPAddress" {
        return Ok(tag("NewExternalIPAddress", state.external_ip));
    }
    let port = get("ExternalPort").parse().unwrap();
    if action == "DeletePortMapping" {
        state.mappings.remove(&port);
    } else if let Some(refusal) = &state.refusal {
        return Err(refusal.clone());
    } else if state.taken == Some(port) {
        return Err((718, "ConflictInMappingEntry".into()));
    } else if state.only_same_port && get("ExternalPort") != get("InternalPort") {
        return Err((724, "SamePortValuesRequired".into()));
    } else if state.only_permanent && get("LeaseDuration") != "0" {
        return Err((725, "OnlyPermanentLeasesSupported".into()));
    } else {
        let [protocol, client, inside, lease] =
            ["Protocol", "InternalClient", "InternalPort", "LeaseDuration"].map(get);
        state.mappings.insert(port, format!("{protocol} {client}:{inside} {lease}"));
    }
    Ok(String::new())
}
