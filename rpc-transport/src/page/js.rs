//! The parts of the browser's API that the link uses. `web-sys` has WebTransport only behind a compiler flag, which
//! every game would then have to set.

use std::time::Duration;

use js_sys::{Object, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub(super) type WebTransport;
    #[wasm_bindgen(constructor, catch)]
    pub(super) fn new(url: &str, options: &Object) -> Result<WebTransport, JsValue>;
    #[wasm_bindgen(method, getter)]
    pub(super) fn ready(this: &WebTransport) -> Promise;
    #[wasm_bindgen(method, getter)]
    pub(super) fn closed(this: &WebTransport) -> Promise;
    #[wasm_bindgen(method, getter)]
    pub(super) fn datagrams(this: &WebTransport) -> Datagrams;
    #[wasm_bindgen(method, getter, js_name = incomingUnidirectionalStreams)]
    pub(super) fn incoming_streams(this: &WebTransport) -> Readable;
    #[wasm_bindgen(method, js_name = createUnidirectionalStream)]
    pub(super) fn create_stream(this: &WebTransport, options: &Object) -> Promise;
    #[wasm_bindgen(method, catch)]
    pub(super) fn close(this: &WebTransport, info: &Object) -> Result<(), JsValue>;

    pub(super) type CloseInfo;
    #[wasm_bindgen(method, getter, js_name = closeCode)]
    pub(super) fn code(this: &CloseInfo) -> Option<u32>;
    #[wasm_bindgen(method, getter)]
    pub(super) fn reason(this: &CloseInfo) -> Option<String>;

    pub(super) type Datagrams;
    #[wasm_bindgen(method, getter)]
    pub(super) fn readable(this: &Datagrams) -> Readable;
    #[wasm_bindgen(method, getter)]
    pub(super) fn writable(this: &Datagrams) -> Option<Writable>;
    #[wasm_bindgen(method, catch, js_name = createWritable)]
    pub(super) fn create_writable(this: &Datagrams) -> Result<Writable, JsValue>;

    pub(super) type Readable;
    #[wasm_bindgen(method, js_name = getReader)]
    pub(super) fn reader(this: &Readable) -> Reader;

    pub(super) type Reader;
    #[wasm_bindgen(method)]
    fn read(this: &Reader) -> Promise;

    type ReadResult;
    #[wasm_bindgen(method, getter)]
    fn done(this: &ReadResult) -> bool;
    #[wasm_bindgen(method, getter)]
    fn value(this: &ReadResult) -> JsValue;

    pub(super) type Writable;
    #[wasm_bindgen(method, js_name = getWriter)]
    pub(super) fn writer(this: &Writable) -> Writer;

    pub(super) type Writer;
    #[wasm_bindgen(method)]
    fn write(this: &Writer, chunk: &Uint8Array) -> Promise;
    #[wasm_bindgen(method, js_name = close)]
    pub(super) fn finish(this: &Writer) -> Promise;

    #[wasm_bindgen(js_namespace = ["crypto", "subtle"])]
    pub(super) fn digest(algorithm: &str, data: &Uint8Array) -> Promise;
    #[wasm_bindgen(js_namespace = crypto, js_name = getRandomValues)]
    pub(super) fn fill_random(bytes: &mut [u8]);
    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    pub(super) fn milliseconds() -> f64;
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &JsValue, milliseconds: f64);
    #[wasm_bindgen(js_name = addEventListener)]
    fn add_listener(event: &str, listener: &JsValue);
    #[wasm_bindgen(js_name = removeEventListener)]
    fn remove_listener(event: &str, listener: &JsValue);
}

impl Reader {
    /// Returns the next chunk, or `None` at the stream's end.
    pub(super) async fn next<T: JsCast>(&self) -> Result<Option<T>, JsValue> {
        let result: ReadResult = JsFuture::from(self.read()).await?.unchecked_into();
        Ok((!result.done()).then(|| result.value().unchecked_into()))
    }
}

impl Writer {
    pub(super) async fn send(&self, bytes: &[u8]) -> Result<(), JsValue> {
        JsFuture::from(self.write(&bytes.into())).await.map(drop)
    }
}

pub(super) fn object(members: &[(&str, JsValue)]) -> Object {
    let object = Object::new();
    for (name, value) in members {
        let _ = Reflect::set(&object, &(*name).into(), value);
    }
    object
}

/// Returns whether a global variable exists, and is not false.
pub(super) fn has_global(name: &str) -> bool {
    Reflect::get(&js_sys::global(), &name.into()).is_ok_and(|value| value.is_truthy())
}

pub(super) async fn sleep(time: Duration) {
    // A longer delay would overflow, and fire at once.
    let milliseconds = (time.as_secs_f64() * 1e3).ceil().min(i32::MAX.into());
    let _ = JsFuture::from(Promise::new(&mut |resolve, _| set_timeout(&resolve, milliseconds))).await;
}

/// Waits until the player leaves the page.
pub(super) async fn page_hidden() {
    struct Listener(JsValue);

    impl Drop for Listener {
        fn drop(&mut self) {
            remove_listener("pagehide", &self.0);
        }
    }

    let mut listener = Listener(JsValue::NULL);
    let hidden = Promise::new(&mut |resolve, _| listener.0 = resolve.into());
    add_listener("pagehide", &listener.0);
    let _ = JsFuture::from(hidden).await;
}
