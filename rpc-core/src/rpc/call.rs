//! A call as a value, made at run time.

use serde::{Deserialize, Serialize};

use crate::{
    codec::{self, NIL, Value},
    types::{AnyId, Error, ErrorKind, Result},
};

/// The encoded arguments of a method that takes none: an empty array.
pub(crate) const NO_ARGS: u8 = 0x90;

/// A call as a value: a target, a method's name and arguments. You can store it, and make the call later with `send`.
///
/// ```
/// use farcall::{Call, prelude::*};
///
/// #[derive(Remote, Default)]
/// struct Abacus;
///
/// #[farcall::methods]
/// impl Abacus {
///     #[rpc(to = server)]
///     fn add(&self, a: u32, b: u32) -> u32 {
///         a + b
///     }
/// }
///
/// let mut server = farcall::ServerOptions::new().offline()?;
/// let abacus = server.spawn(Abacus);
/// let reply = server.send(Call::new(abacus, "add", (2, 3))?)?;
/// assert_eq!(reply.try_take().unwrap()?.decode::<u32>()?, 5);
/// # Ok::<(), farcall::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Call {
    target: AnyId,
    method: String,
    args: Value,
}

impl Call {
    /// Creates a call. `method` is a name such as `"fire"`, or `"Ship.fire"` to choose one part of the object.
    ///
    /// The arguments are a tuple or any sequence: `()`, `(victim,)`, `(x, y)`, a JSON array.
    pub fn new(target: impl Into<AnyId>, method: impl Into<String>, args: impl Serialize) -> Result<Self> {
        let method = method.into();
        let mut args = Value::new(&args)?;
        if args.0 == [NIL] {
            args.0[0] = NO_ARGS;
        }
        if codec::elements(&args.0).is_none() {
            let message = format!("the arguments of `{method}` must be a tuple; write a single one as `(value,)`");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Ok(Self::from_parts(target.into(), method, args))
    }

    pub(crate) fn from_parts(target: AnyId, method: String, args: Value) -> Self {
        Self { target, method, args }
    }

    /// Returns the object that the call is made on.
    pub fn target(&self) -> AnyId {
        self.target
    }

    /// Returns the method's name.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// Returns the arguments, as one array.
    pub fn args(&self) -> &Value {
        &self.args
    }
}
