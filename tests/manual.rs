//! Compiles and runs the Rust in the manual, as doc tests.

macro_rules! pages {
    ($($page:ident),*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!(concat!("../docs/", stringify!($page), ".md"))]
        mod $page {}
    )*};
}

pages!(
    objects, services, browser, bytes, codes, delivery, hosting, joining, lan, prediction, replay, saves, security,
    testing, versions, zones
);
