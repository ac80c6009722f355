//! A test as data: what a program or a library is given, and what it must do.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

/// In JSON a string, or `{"base64": …}`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Spelled", into = "Spelled")]
pub struct Bytes(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a string, or {\"base64\": \"…\"}")]
enum Spelled {
    Text(String),
    Encoded { base64: String },
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub format: u32,
    /// The file name of what it runs or calls, if there are several.
    #[serde(default, skip_serializing_if = "is_default")]
    pub subject: Option<String>,
    /// The name that a program is started by, if not that of its file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub arg0: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub args: Vec<Bytes>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, Bytes>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub stdin: Bytes,
    /// What its folder starts with. A name that ends in `/` is a folder.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, Bytes>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub buffers: BTreeMap<String, Buffer>,
    /// Of a library's exported functions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub calls: Vec<Call>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub expect: Option<Expected>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Buffer {
    /// Zeros follow these, up to its size.
    #[serde(skip_serializing_if = "is_default")]
    pub bytes: Bytes,
    #[serde(skip_serializing_if = "is_default")]
    pub size: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// What is written into buffers first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stores: Vec<Store>,
    pub function: String,
    #[serde(default)]
    pub args: Vec<Argument>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub returns: Returns,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Store {
    pub buffer: String,
    pub offset: u32,
    /// 4 or 8.
    pub size: u8,
    pub value: Argument,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected an integer, or an object with `real`, `float`, `text`, `buffer`, `load` or `result`"
)]
pub enum Argument {
    Integer(i64),
    Real {
        real: f64,
    },
    Float {
        float: f32,
    },
    /// The address of these bytes and a 0.
    Text {
        text: Bytes,
    },
    Address {
        buffer: String,
        #[serde(default, skip_serializing_if = "is_default")]
        offset: u32,
    },
    /// The first 8 bytes of a buffer, such as a handle that an earlier call has left there.
    Load {
        load: String,
    },
    /// That of an earlier call, counted from 0.
    Result {
        result: usize,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Returns {
    #[default]
    Void,
    Int8,
    Int16,
    Int32,
    Int64,
    Uint8,
    Uint16,
    Uint32,
    /// A pointer. Its result is 0 if it is null, and otherwise 1.
    Handle,
}

/// What it does not mention may be anything.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Expected {
    pub exit: u8,
    #[serde(skip_serializing_if = "is_default")]
    pub stdout: Option<Bytes>,
    /// `null` for one that must not be there.
    #[serde(skip_serializing_if = "is_default")]
    pub files: BTreeMap<String, Option<Bytes>>,
    /// Of each call.
    #[serde(skip_serializing_if = "is_default")]
    pub results: Vec<Option<i64>>,
    /// What each starts with after the last call.
    #[serde(skip_serializing_if = "is_default")]
    pub buffers: BTreeMap<String, Bytes>,
}

impl TryFrom<Spelled> for Bytes {
    type Error = base64::DecodeError;

    fn try_from(spelled: Spelled) -> Result<Self, Self::Error> {
        match spelled {
            Spelled::Text(text) => Ok(Self(text.into())),
            Spelled::Encoded { base64 } => BASE64_STANDARD.decode(base64).map(Self),
        }
    }
}

impl From<Bytes> for Spelled {
    fn from(Bytes(bytes): Bytes) -> Self {
        match str::from_utf8(&bytes) {
            Ok(text) if !text.contains(|it: char| it.is_control() && !"\n\t\r".contains(it)) => {
                Self::Text(text.to_owned())
            }
            _ => Self::Encoded { base64: BASE64_STANDARD.encode(bytes) },
        }
    }
}

impl From<&str> for Bytes {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl Case {
    pub const FORMAT: u32 = 1;
    pub const MOST_CALLS: usize = 1000;

    /// The first name of a file that could lead out of its folder.
    pub fn escaping_name(&self) -> Option<&String> {
        let is_plain = |name: &str| {
            !name.is_empty()
                && !name.contains('\0')
                && Path::new(name).components().all(|it| matches!(it, Component::Normal(_)))
        };
        self.files.keys().chain(self.expect.iter().flat_map(|it| it.files.keys())).find(|name| !is_plain(name))
    }
}

impl Expected {
    /// The first thing in which a run differs. `actual` mentions all there is.
    pub fn difference(&self, actual: &Self) -> Option<String> {
        let file = self.files.iter().find(|(name, content)| actual.files.get(*name).unwrap_or(&None) != *content);
        let result =
            self.results.iter().enumerate().find(|(index, it)| it.is_some() && actual.results.get(*index) != Some(it));
        let buffer = self
            .buffers
            .iter()
            .find(|(name, start)| actual.buffers.get(*name).is_none_or(|it| !it.0.starts_with(&start.0)));
        let differences = [
            (self.exit != actual.exit).then(|| format!("it exits with status {}, not {}", actual.exit, self.exit)),
            (self.stdout.is_some() && self.stdout != actual.stdout)
                .then(|| "its standard output is not the expected one".to_owned()),
            file.map(|(name, _)| format!("the file {name:?} is not as expected")),
            result.map(|(index, own)| match actual.results.get(index).copied().flatten().zip(*own) {
                Some((actual, own)) => format!("call {index} gives {actual}, not {own}"),
                None => format!("call {index} gives no result; it needs `returns`, and must return"),
            }),
            buffer.map(|(name, _)| format!("the buffer {name:?} is not as expected")),
        ];
        differences.into_iter().flatten().next()
    }

    /// What two runs have in common, apart from how they exit.
    pub fn shared_with(mut self, other: &Self) -> Self {
        self.stdout.take_if(|it| Some(&*it) != other.stdout.as_ref());
        self.files.retain(|name, content| other.files.get(name) == Some(content));
        self.results.iter_mut().zip(&other.results).for_each(|(own, other)| _ = own.take_if(|it| Some(*it) != *other));
        self.buffers.retain(|name, content| other.buffers.get(name) == Some(content));
        self
    }
}
