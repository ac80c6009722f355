//! JSON.

use chrono::{DateTime, SecondsFormat};
use serde::Serialize;
use serde_json::ser::PrettyFormatter;
use serde_json::{Value as Json, json};
use vouchsafe_ctrl_front::Base;

use super::Table;
use crate::{Flow, Key, Machine, Rule, Value, integer};

pub(super) const ALL: Table = &[
    ("jsonEncode", |call| {
        let json = call.machine.json(call.value(0))?;
        let (json, mut text) = (if json.is_array() || json.is_object() { json } else { json!([json]) }, Vec::new());
        let written = if call.flag(1)? {
            serde_json::to_writer(&mut text, &json)
        } else {
            json.serialize(&mut serde_json::Serializer::with_formatter(
                &mut text,
                PrettyFormatter::with_indent(b"    "),
            ))
        };
        Ok(Value::string(written.map_or(Vec::new(), |()| text)))
    }),
    ("jsonDecode", |call| {
        let text = call.text(0)?.bytes;
        call.machine.spend(text.len())?;
        let json = serde_json::from_slice::<Json>(&text).ok().filter(|it| it.is_array() || it.is_object());
        call.report(json.is_none().then(|| "this is no JSON array or object".to_owned()))?;
        json.map_or(Ok(Value::Nothing), |json| call.machine.decoded(json))
    }),
];

impl Machine<'_> {
    fn json(&mut self, value: Value) -> Flow<Json> {
        self.check_depth().and_then(|()| self.spend(20))?;
        let time = |word: u64| {
            DateTime::from_timestamp_millis(word as i64)
                .unwrap_or_default()
                .to_rfc3339_opts(SecondsFormat::Millis, true)
        };
        Ok(match self.settle(value, Base::String.into())? {
            Value::Word(Base::Bool, bit) => json!(bit.word == 1),
            Value::Word(Base::Float, word) => Some(f64::from_bits(word.word))
                .map(|it| if it as i64 as f64 == it { json!(it as i64) } else { json!(it) })
                .unwrap_or_default(),
            Value::Word(Base::Time, word) => json!(time(word.word)),
            Value::Word(Base::AlertTime, word) => json!({ "time": time(word.word), "dpid": "", "count": 0 }),
            Value::Word(base, word) => json!(integer(base, word)),
            Value::Text(_, text) => json!(text.lossy()),
            Value::List(list) => list.items.iter().map(|item| self.json(item.clone())).collect::<Flow<_>>()?,
            Value::Map(map) => {
                if map.entries.len() > 1 {
                    self.shun(Rule::MappingOrder)?;
                }
                let named = map
                    .entries
                    .iter()
                    .filter_map(|(key, entry)| if let Key::Text(name) = key { Some((name, &entry.1)) } else { None });
                Json::Object(
                    named
                        .map(|(name, value)| {
                            Ok((String::from_utf8_lossy(name).into_owned(), self.json(value.clone())?))
                        })
                        .collect::<Flow<_>>()?,
                )
            }
            _ => Json::Null,
        })
    }

    fn decoded(&mut self, json: Json) -> Flow<Value> {
        Ok(match json {
            Json::Null => Value::Nothing,
            Json::Bool(bit) => bit.into(),
            Json::Number(number) => number.as_f64().unwrap_or_default().into(),
            Json::String(text) => Value::string(text),
            Json::Array(items) => {
                Value::list(Base::Any, items.into_iter().map(|it| self.decoded(it)).collect::<Flow<Vec<_>>>()?)
            }
            Json::Object(entries) => {
                let pairs = entries
                    .into_iter()
                    .map(|(key, value)| Ok((Value::string(key), self.decoded(value)?)))
                    .collect::<Flow<Vec<_>>>()?;
                self.mapping(pairs)?
            }
        })
    }
}
