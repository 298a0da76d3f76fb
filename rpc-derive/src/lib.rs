//! The macros of farcall. Use them through the `farcall` crate.
//!
//! Each works in stages: parse, check, generate. The output is glue that calls ordinary functions.

mod methods;
mod problems;
mod remote;
mod syntax;

use proc_macro::TokenStream;

/// Registers a struct as a type of networked object. It must also implement `Default`.
///
/// | On the type | Meaning | Default |
/// |---|---|---|
/// | `#[remote(name = "lobby.Chat")]` | Its name on the wire | the bare type name |
/// | `#[remote(singleton)]` | At most one exists, under the constant id `Type::ID` | any number |
/// | `#[remote(durable)]` | In a zone, an object with such a part is saved whole, and follows its player | not saved |
/// | `#[remote(alias = "Old")]` | A name that it had, which older builds and saves use. Give several oldest first | none |
/// | `#[remote(importance = 4)]` | Its weight when `latest` fields compete for bandwidth | 1 |
/// | `#[remote(crate = path)]` | Where the `farcall` crate is | `::farcall` |
///
/// | On a field | Who holds the value; all others hold what the type's `Default` gives it |
/// |---|---|
/// | none | The server and every client that sees the object, reliably and in order |
/// | `#[remote(latest)]` | The same, by datagram: the newest wins, and the last value always arrives |
/// | `#[remote(owner_only)]` | The server and the owner. It can be `latest` too |
/// | `#[remote(server_only)]` | The server |
/// | `#[remote(skip)]` | Each machine has its own. It needs no serde |
/// | `#[remote(position)]` | Beside any of these: clients see the object only within their view |
/// | `#[remote(alias = "old")]` | Beside any of these: a name that the field had |
///
/// A type has at most 64 fields that are not `skip`.
#[proc_macro_derive(Remote, attributes(remote))]
pub fn derive_remote(input: TokenStream) -> TokenStream {
    remote::expand(syn::parse_macro_input!(input)).into()
}

/// Registers the `#[rpc]` methods of a remote type's `impl` block. A type has one such block.
///
/// The block names the type itself: under a `type` alias, a `pub` method cannot have an event.
///
/// | On the block | Meaning | Default |
/// |---|---|---|
/// | `events = ShipEvent` | Generates an enum of all its events, for one listener or inbox | none |
/// | `crate = path` | Where the `farcall` crate is | `::farcall` |
///
/// | In `#[rpc(..)]` | Meaning | Default |
/// |---|---|---|
/// | `to = server`, `all` or `peer` | Where it runs: the server; the server and then each client that sees the object; one client | required |
/// | `from = server`, `owner` or `anyone` | Who may call it; the server always may | `owner` for `to = server`, else `server` |
/// | `event = Moved` | Generates a struct of its arguments, to emit and to listen for | none; for a method with no body, its name in `CamelCase` |
/// | `allow_if = path` | A `fn(&Self, &ServerCx<Self>) -> bool` that the server asks before a client's call | none |
/// | `rate = 5` | The calls per second that one client may make | only the limits |
/// | `unreliable` | At most once, in up to 1,024 bytes | once, in order |
/// | `latest` | The newest wins, and the last one always arrives | once, in order |
/// | `channel = "name"` | Once and in order within that channel, on a stream of its own | the main log |
/// | `priority = low`, `normal` or `high` | The channel's, against the main log's `normal` | `normal` |
/// | `allow_non_finite` | Lets a client send NaN and infinities | refused |
/// | `alias = "old"` | A name that it had, which older builds use | none |
///
/// A method takes `&self` or `&mut self`, then its context if it wants one, then up to 15 owned serde
/// arguments. The context is `&mut ServerCx<Self>`, `&mut Cx<Self>` or `&mut ClientCx<Self>`, for
/// `to = server`, `all` and `peer`. A reliable `to = server` or `to = peer` method may return a serde
/// value, or a `Reply` of one to answer later. One that ends in `;` gets its body from `handle`.
#[proc_macro_attribute]
pub fn methods(keys: TokenStream, item: TokenStream) -> TokenStream {
    methods::expand(keys.into(), item.into()).into()
}
