//! A value that decodes must come back equal after it has been encoded again.
#![no_main]

use farcall::{
    __private::{CodecOptions, decode},
    Schema, Value,
};
use farcall_fuzz::game::Tree;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ =
        (decode::<serde_json::Value>(bytes, CodecOptions::default()), decode::<Schema>(bytes, CodecOptions::default()));
    if let Ok(tree) = decode::<Tree>(bytes, CodecOptions::default()) {
        // Buffered values count their depth differently, so one near the limit may be refused.
        if let Ok(again) = Value::new(&tree).and_then(|value| value.decode::<Tree>()) {
            // The values are compared as text, because NaN is not equal to itself.
            assert_eq!(format!("{again:?}"), format!("{tree:?}"));
        }
    }
});
