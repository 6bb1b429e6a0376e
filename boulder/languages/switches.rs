// The switches of Rust's mutants, as checks/probes/mutants.py describes them.
//
// Each mutated file gets a copy, as a module, with the number of SWITCHES. It must compile in every
// edition, and in a `no_std` crate.
extern crate std;
use self::std::collections::{hash_map::DefaultHasher, BTreeMap, HashMap};
use self::std::hash::{Hash, Hasher};
use self::std::prelude::v1::*;
use self::std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};
use self::std::{borrow::Cow, cmp::Ordering, env, format, fs, io::Write, process, time::Duration};

const EVERY: isize = -1;
const UNREAD: isize = -2;
const MOST_EXITS: usize = 100;
const MOST_ITEMS: usize = 100;
const ZERO: AtomicUsize = AtomicUsize::new(0);
static MUTANT: AtomicIsize = AtomicIsize::new(UNREAD);
static REACHED: [AtomicUsize; SWITCHES] = [ZERO; SWITCHES];
static ALTERED: [AtomicUsize; SWITCHES] = [ZERO; SWITCHES];
static EXITS: [AtomicUsize; SWITCHES] = [ZERO; SWITCHES];

fn mutant() -> isize {
    if MUTANT.load(Relaxed) == UNREAD {
        let number = env::var("BOULDER_MUTANT").ok().and_then(|text| text.parse().ok());
        MUTANT.store(number.unwrap_or(0), Relaxed);
    }
    MUTANT.load(Relaxed)
}

fn note(line: String) {
    let path = env::var_os("BOULDER_MUTANT_LOG").unwrap_or_default();
    if let Ok(mut log) = fs::OpenOptions::new().append(true).create(true).open(path) {
        let _ = log.write_all(line.as_bytes());
    }
}

fn is_first(times: &AtomicUsize) -> bool {
    times.load(Relaxed) == 0 && times.swap(1, Relaxed) == 0
}

pub fn on(number: usize) -> bool {
    when(number, true)
}

fn when(number: usize, alters: bool) -> bool {
    if is_first(&REACHED[number]) {
        note(format!("reached {}\n", number));
    }
    if alters && is_first(&ALTERED[number]) {
        note(format!("altered {}\n", number));
    }
    if mutant() == EVERY {
        process::exit(3); // a test could expect a panic
    }
    alters && mutant() == number as isize
}

pub fn compare<A, B: ?Sized>(number: usize, a: &A, sign: &str, b: &B) -> bool
where
    A: ?Sized + PartialOrd<B>,
{
    let (strict, wide) = if sign.starts_with('<') { (a < b, a <= b) } else { (a > b, a >= b) };
    if sign.ends_with('=') != when(number, strict != wide) { wide } else { strict }
}

/// Runs a function's body, so that each `return` and `?` comes back here.
pub fn call<T, F: FnOnce() -> T>(number: usize, body: F) -> T {
    when(number, false);
    body()
}

/// One pass over a function's result, which digests it, and alters it if its mutant is on.
pub struct Walk {
    number: usize,
    shape: Option<&'static str>,
    digest: Option<DefaultHasher>,
}

impl Walk {
    /// Returns None once there is nothing left to learn of this function.
    pub fn begin(number: usize) -> Option<Walk> {
        if EXITS[number].fetch_add(1, Relaxed) >= MOST_EXITS && mutant() != number as isize {
            on(number);
            return None;
        }
        when(number, false);
        Some(Walk { number, shape: None, digest: Some(DefaultHasher::new()) })
    }

    pub fn end(self) {
        if EXITS[self.number].load(Relaxed) <= MOST_EXITS {
            let digest = self.digest.map_or("?".to_string(), |digest| digest.finish().to_string());
            note(format!("exit {} {} {}\n", self.number, self.shape.unwrap_or("object"), digest));
        }
    }

    /// Notes a part of the result. The outermost one gives the shape.
    pub fn see<T: Hash>(&mut self, shape: &'static str, data: T) {
        self.shape.get_or_insert(shape);
        self.digest.iter_mut().for_each(|digest| data.hash(digest));
    }

    pub fn alters(&self) -> bool {
        on(self.number)
    }

    fn cannot_see(&mut self) {
        self.shape.get_or_insert("object");
        self.digest = None;
    }

    fn each<'a, T: 'a + Plain, I: ExactSizeIterator<Item = &'a mut T>>(&mut self, items: I) {
        self.see("list", items.len());
        items.take(MOST_ITEMS).for_each(|item| item.boulder_walk(self));
    }

    /// Walks over a copy of what is borrowed, and returns it if the mutant is on.
    fn copy<T: Plain + Copy>(&mut self, items: &[T]) -> Option<Vec<T>> {
        let mut all = items.to_vec();
        self.each(all.iter_mut());
        Some(all).filter(|_| mutant() == self.number as isize)
    }
}

// `(&mut value).boulder_walk(walk)` takes the first of these three traits that fits the value.

/// What can be made wrong. A mutated file's own structs and enums are added to these.
pub trait Plain {
    fn boulder_walk(&mut self, walk: &mut Walk);
}

/// A `Result` or an `Option` of something that is not plain.
pub trait Wrapped {
    fn boulder_walk(&self, walk: &mut Walk);
}

pub trait Opaque {
    fn boulder_walk(&mut self, walk: &mut Walk) {
        walk.cannot_see()
    }
}

impl<'a, T: ?Sized> Opaque for &'a mut T {}

impl<'a, T, E> Wrapped for &'a mut Result<T, E> {
    fn boulder_walk(&self, walk: &mut Walk) {
        if self.is_ok() { walk.cannot_see() } else { walk.see("error", ()) }
    }
}

impl<'a, T> Wrapped for &'a mut Option<T> {
    fn boulder_walk(&self, walk: &mut Walk) {
        if self.is_some() { walk.cannot_see() } else { walk.see("none", ()) }
    }
}

macro_rules! plain {
    ([$($generics:tt)*] $kind:ty, |$value:ident, $walk:ident| $body:expr) => {
        impl<$($generics)*> Plain for $kind {
            #[inline]
            fn boulder_walk(&mut self, $walk: &mut Walk) {
                let $value = self;
                $body
            }
        }
    };
    ($($kind:ty),*: |$value:ident| $data:expr => $wrong:expr) => {$(
        plain!([] $kind, |$value, walk| {
            if walk.alters() {
                *$value = $wrong;
            }
            walk.see("value", $data)
        });
    )*};
}

plain!(bool: |v| *v => !*v);
plain!(u8, u16, u32, u64, u128, usize: |v| *v => v.wrapping_add(1));
plain!(i8, i16, i32, i64, i128, isize: |v| *v => v.wrapping_add(if *v < 0 { -1 } else { 1 }));
plain!(f32, f64: |v| v.to_bits() => if v.is_finite() { *v * 1.01 + v.signum() } else { 1.0 });
plain!(char: |v| *v => next_text(&v.to_string()).chars().last().unwrap_or('x'));
plain!(String, Box<str>, Cow<'_, str>: |v| &**v => next_text(v).into());
plain!(&'_ str: |v| *v => Box::leak(next_text(v).into_boxed_str()));
plain!(Ordering: |v| *v => if *v == Ordering::Equal { Ordering::Less } else { v.reverse() });
plain!(Duration: |v| *v => v.saturating_add(Duration::from_secs(1)));
plain!([] (), |_v, walk| walk.see("none", ()));
plain!([T: Plain] Box<T>, |v, walk| Plain::boulder_walk(&mut **v, walk));
plain!([T: Plain] Vec<T>, |v, walk| walk.each(v.iter_mut()));
plain!([T: Plain, const N: usize] [T; N], |v, walk| walk.each(v.iter_mut()));
plain!(['a, T: Plain + Copy] &'a [T], |v, walk| *v = walk.copy(v).map_or(*v, |all| all.leak()));
plain!(['a, T: Plain + Copy] Cow<'a, [T]>, |v, walk| if let Some(all) = walk.copy(v) {
    *v = all.into()
});
plain!([K, T: Plain] BTreeMap<K, T>, |v, walk| {
    walk.each(v.values_mut());
    walk.cannot_see() // its keys
});
plain!([K, T: Plain, S] HashMap<K, T, S>, |v, walk| {
    walk.each(v.values_mut());
    walk.cannot_see()
});
plain!([A: Plain, B: Plain] (A, B), |v, walk| {
    v.0.boulder_walk(walk);
    v.1.boulder_walk(walk)
});
plain!([A: Plain, B: Plain, C: Plain] (A, B, C), |v, walk| {
    v.0.boulder_walk(walk);
    v.1.boulder_walk(walk);
    v.2.boulder_walk(walk)
});
plain!([T: Plain] Option<T>, |v, walk| match v {
    Some(inner) => Plain::boulder_walk(inner, walk),
    None => walk.see("none", ()),
});
plain!([T: Plain, E] Result<T, E>, |v, walk| match v {
    Ok(inner) => Plain::boulder_walk(inner, walk),
    Err(_) => walk.see("error", ()),
});

fn next_text(text: &str) -> String {
    let next = |letter| match letter {
        'z' => 'a',
        'Z' => 'A',
        '9' => '0',
        _ if char::is_ascii_alphanumeric(&letter) => (letter as u8 + 1) as char,
        _ => letter,
    };
    let other: String = text.chars().map(next).collect();
    if other == text { other + "x" } else { other }
}
