//! Writes a server's names and comments as TypeScript. Whatever they hold, they stay names and comments.

use std::collections::{HashMap, HashSet};

use farcall::Escaped;

/// The words that cannot name a type or a parameter, and the names that the generated code uses itself.
const RESERVED: &str = "abstract any arguments as asserts await bigint boolean break case catch class const continue \
    debugger declare default delete do else enum eval export extends false finally for function globalThis if \
    implements import in infer instanceof interface intrinsic keyof let never new null number object package private \
    protected public readonly return static string super switch symbol this throw true try typeof undefined unique \
    unknown var void while with yield AsyncIterable Game Promise ReadonlyMap Uint8Array farcall";

/// Gives out the identifiers of one scope. No two are the same.
#[derive(Default)]
pub(super) struct Scope {
    taken: HashSet<String>,
    /// The last suffix that each stem got, so that many equal names do not take quadratic time.
    suffixes: HashMap<String, usize>,
}

impl Scope {
    /// Returns an identifier that is made of the name's ASCII words.
    pub(super) fn identifier(&mut self, name: &str) -> String {
        let words: Vec<&str> = name.split(|c| !is_word(c)).filter(|word| !word.is_empty()).collect();
        let mut stem = words.join("_");
        if !is_identifier(&stem) {
            stem.insert(0, '_');
        } else if RESERVED.split(' ').any(|word| word == stem) {
            stem.push('_');
        }
        let suffix = self.suffixes.entry(stem.clone()).or_insert(1);
        let mut identifier = stem.clone();
        while !self.taken.insert(identifier.clone()) {
            *suffix += 1;
            identifier = format!("{stem}{suffix}");
        }
        identifier
    }
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_identifier(name: &str) -> bool {
    name.chars().all(is_word) && name.starts_with(|c: char| !c.is_ascii_digit())
}

/// Returns a string literal of printable ASCII.
pub(super) fn string(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        ' '..='~' => c.into(),
        _ => format!("\\u{{{:x}}}", u32::from(c)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// One property of an object type.
pub(super) struct Property<'a> {
    pub(super) name: &'a str,
    pub(super) doc: &'a str,
    pub(super) value: String,
}

impl<'a> Property<'a> {
    pub(super) fn new(name: &'a str, value: String) -> Self {
        Self { name, doc: "", value }
    }

    fn declaration(&self) -> String {
        let key = if is_identifier(self.name) { self.name.into() } else { string(self.name) };
        format!("readonly {key}: {}", self.value)
    }
}

/// Leaves out a property whose name an earlier one has.
fn distinct<'a>(properties: impl IntoIterator<Item = Property<'a>>) -> Vec<Property<'a>> {
    let mut seen = HashSet::new();
    properties.into_iter().filter(|property| seen.insert(property.name)).collect()
}

/// Returns an object type on one line.
pub(super) fn inline_object<'a>(properties: impl IntoIterator<Item = Property<'a>>) -> String {
    let declarations: Vec<String> = distinct(properties).iter().map(Property::declaration).collect();
    if declarations.is_empty() { "object".into() } else { format!("{{ {} }}", declarations.join("; ")) }
}

/// Returns an object type with a line and a doc comment for each property.
pub(super) fn object<'a>(properties: impl IntoIterator<Item = Property<'a>>) -> String {
    let declare = |property: &Property<'_>| format!("{}{};\n", comment(property.doc), property.declaration());
    let body: String = distinct(properties).iter().map(declare).collect();
    if body.is_empty() {
        return "object".into();
    }
    format!("{{\n{}}}", body.lines().map(|line| format!("  {line}\n")).collect::<String>())
}

/// Returns a doc comment with its line end, or nothing if there is no text.
pub(super) fn comment(doc: &str) -> String {
    // Compilers and bundlers take a word after `@` for a directive.
    let as_text = |line: &str| Escaped(line.trim_end()).to_string().replace("*/", "*\\/").replace('@', "\\@");
    match &doc.trim().lines().map(as_text).collect::<Vec<_>>()[..] {
        [] => String::new(),
        [line] => format!("/** {line} */\n"),
        lines => format!("/**\n{} */\n", lines.iter().map(|line| format!(" * {line}\n")).collect::<String>()),
    }
}
