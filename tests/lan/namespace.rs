//! Runs a test of this binary inside a namespace that `.ci/namespaces` made.

use std::{
    env, fs,
    process::{Child, Command},
};

/// A process that plays one role in a test. Dropping this value kills the process, as a crash would.
pub(crate) struct Role(Child);

impl Role {
    /// `variable` holds the namespace's name.
    pub(crate) fn start(variable: &str, test: &str) -> Self {
        let namespace = env::var(variable).expect("run this test through .ci/namespaces");
        let mut command = Command::new("ip");
        command.args(["netns", "exec", &namespace]).arg(env::current_exe().unwrap());
        command.args(["--ignored", "--exact", "--nocapture", test]);
        Self(command.spawn().unwrap())
    }

    pub(crate) fn succeeds(mut self) -> bool {
        self.0.wait().unwrap().success()
    }
}

impl Drop for Role {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Panics unless the only way out of this process is the script's own link.
pub(crate) fn refuse_outside() {
    // Devices that some kernels put in every namespace; they are down.
    const INERT: &str = "lo tunl0 sit0 gre0 gretap0 erspan0 ip_vti0 ip6_vti0 ip6tnl0 ip6gre0";
    let devices = fs::read_to_string("/proc/self/net/dev").unwrap_or_default();
    let names = devices.lines().filter_map(|line| Some(line.split_once(':')?.0.trim()));
    let links: Vec<_> = names.filter(|name| !INERT.split(' ').any(|inert| inert == *name)).collect();
    assert_eq!(links, ["farcall0"], "this test multicasts, so it runs only through .ci/namespaces");
}
