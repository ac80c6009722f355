//! JSON that means the same to every reader.

use std::collections::HashSet;
use std::fmt;

use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error, MapAccess, SeqAccess, Visitor};

use crate::{Rejection, reject};

/// Any value in which no object has a key twice.
struct Unambiguous;

impl<'de> Deserialize<'de> for Unambiguous {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident $($ty:ty)?),+) => { $(fn $method<E>(self $(, _: $ty)?) -> Result<Self, E> { Ok(self) })+ };
}

impl<'de> Visitor<'de> for Unambiguous {
    type Value = Self;

    accept!(visit_unit, visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str);

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut seen = HashSet::new();
        while let Some((key, Self)) = entries.next_entry::<String, Self>()? {
            seen.replace(key).map_or(Ok(()), |key| Err(A::Error::custom(format!("the key {key:?} stands twice"))))?;
        }
        Ok(self)
    }
}

pub fn strict_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Rejection> {
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    match serde_json::from_slice::<Unambiguous>(json) {
        Err(cause) if cause.is_data() => reject("duplicate-key", cause),
        _ => serde_json::from_slice(json).or_else(|cause| reject("malformed", cause)),
    }
}
