//! Runs the constructors with which types and methods register themselves, where no loader does.

/// Does nothing, except on WebAssembly without an operating system.
///
/// There, unless the module itself calls its constructors, the linker runs all of them again at every call from
/// JavaScript. That would cost time in each frame, for each remote type and method.
pub fn run_constructors() {
    #[cfg(all(target_family = "wasm", target_os = "unknown"))]
    #[expect(unsafe_code, reason = "only the linker can define this function")]
    {
        unsafe extern "C" {
            fn __wasm_call_ctors();
        }
        static ONCE: std::sync::Once = std::sync::Once::new();
        // SAFETY: The function takes no arguments, and is meant to be called once.
        ONCE.call_once(|| unsafe { __wasm_call_ctors() });
    }
}
