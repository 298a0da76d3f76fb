//! Collects compile errors, so that one build reports them all.

use std::fmt::Display;

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::meta::ParseNestedMeta;

#[derive(Default)]
pub(crate) struct Errors(Vec<syn::Error>);

impl Errors {
    pub(crate) fn add(&mut self, tokens: impl ToTokens, message: impl Display) {
        self.0.push(syn::Error::new_spanned(tokens, message));
    }

    /// Records the error of `result`, or returns its value.
    pub(crate) fn record<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub(crate) fn count(&self) -> usize {
        self.0.len()
    }
}

impl ToTokens for Errors {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.extend(self.0.iter().map(syn::Error::to_compile_error));
    }
}

/// Returns the error for a word that is not one of `known`. It suggests the nearest known word, if one is near.
pub(crate) fn unknown(what: &str, word: impl ToTokens, known: &[&str]) -> syn::Error {
    let text = word.to_token_stream().to_string();
    let distance = |candidate: &&&str| strsim::damerau_levenshtein(&text.trim_matches('"').to_lowercase(), candidate);
    let hint = match known.iter().min_by_key(distance).filter(|nearest| distance(nearest) <= 2) {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => format!("use one of `{}`", known.join("`, `")),
    };
    syn::Error::new_spanned(word, format!("unknown {what} `{text}`; {hint}"))
}

/// Stores a key's value. Fails if the key was given before.
pub(crate) fn set_once<T>(stored: &mut Option<T>, key: &ParseNestedMeta<'_>, value: T) -> syn::Result<()> {
    if stored.replace(value).is_some() {
        let name = key.path.to_token_stream();
        return Err(syn::Error::new_spanned(&name, format!("`{name}` is given twice; remove one")));
    }
    Ok(())
}
