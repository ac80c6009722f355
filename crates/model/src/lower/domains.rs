//! Types as they are written.

use std::collections::BTreeMap;

use vouchsafe_expr::Name;

use super::Lowered;
use super::terms::Scope;
use crate::model::{Domain, Model, Type};
use crate::syntax::{TypeForm, TypeSyntax};
use crate::{Machine, State};

/// Those that the model has named.
#[derive(Default)]
pub struct Domains(BTreeMap<String, Domain>);

fn built_in(name: &str) -> Option<Domain> {
    let integers = |least, most| Domain { least, most, ..Domain::of(Type::Int) };
    Some(
        match (name, name.get(1..).and_then(|bits| bits.parse::<u32>().ok()).filter(|it| [8, 16, 32, 64].contains(it)))
        {
            ("bool", _) => Domain::of(Type::Bool),
            ("text", _) => Domain::of(Type::Text),
            ("bytes", _) => Domain::of(Type::Bytes),
            ("int", _) => integers(i32::MIN.into(), i32::MAX.into()),
            (_, Some(bits)) if name.starts_with('u') => integers(0, (1 << bits) - 1),
            (_, Some(bits)) if name.starts_with('i') => integers(-(1 << (bits - 1)), (1 << (bits - 1)) - 1),
            _ => return None,
        },
    )
}

impl Domains {
    pub fn declare(&mut self, model: &Model, name: &Name, ty: &TypeSyntax) -> Lowered<()> {
        self.of(model, ty).map(|domain| _ = self.0.insert(name.text.clone(), domain))
    }

    pub fn of(&self, model: &Model, written: &TypeSyntax) -> Lowered<Domain> {
        let refuse = |message: &str| Err(written.span.problem(message));
        let number = |expr| Scope::new(model).constant(expr, &Type::Int).map(|value| value.int());
        let (name, element, range, alphabet, is_optional) = match &written.form {
            TypeForm::Code => return refuse("only a field of a class can have a C type"),
            TypeForm::OneOf(all) => {
                let ty = all.first().map(|first| Scope::new(model).term(first)).transpose()?.map(|it| it.ty);
                let Some(ty @ (Type::Int | Type::Text)) = ty else { return refuse("`one of` lists integers or texts") };
                let choice = |expr| Ok((Scope::new(model).constant(expr, &ty)?, model.quote(expr.span)));
                let spelling = |expr| {
                    Machine::new(model, &State::default(), 0, &[]).spelling(&Scope::new(model).term(expr).ok()?).ok()?
                };
                return Ok(Domain {
                    spellings: all.iter().map(spelling).collect(),
                    choices: all.iter().map(choice).collect::<Lowered<_>>()?,
                    ..Domain::of(ty)
                });
            }
            TypeForm::Named { name, element, range, alphabet, is_optional } => {
                (name, element, range, alphabet, *is_optional)
            }
        };
        let mut domain = match (&name.text[..], element) {
            ("set" | "seq", Some(element)) => {
                let element = self.of(model, element)?;
                let ty = Type::List { is_set: name.text == "set", element: element.ty.clone().into() };
                Domain { element: Some(element.into()), ..Domain::of(ty) }
            }
            ("set" | "seq", None) => return refuse("say what it holds, as in `set<Node>`"),
            (_, Some(_)) => return refuse("only `set` and `seq` take a type between `<` and `>`"),
            (text, None) => {
                let class =
                    || Some(Domain { is_optional: false, ..Domain::of(Type::Object(model.class_named(name).ok()?)) });
                let known = self.0.get(text).cloned().or_else(class).or_else(|| built_in(text));
                known.ok_or_else(|| name.span.problem(format!("no type is named `{text}`; there are bool, int, u8 to u64, i8 to i64, text, bytes, set, seq, and your own")))?
            }
        };
        if let Some([least, most]) = range.as_deref() {
            let (least, most) = (number(least)?, number(most)?);
            if !(domain.ty == Type::Int || domain.ty.has_length()) || !domain.choices.is_empty() {
                return refuse("this type takes no range");
            } else if least > most || least < domain.least || most > domain.most {
                return refuse("this range is empty, or does not fit its type");
            }
            (domain.least, domain.most) = (least, most);
        }
        for [first, last] in alphabet {
            let ends = [number(first)?, number(last)?].map(u8::try_from);
            match (ends, &domain.ty) {
                ([Ok(first @ 1..), Ok(last)], Type::Text) | ([Ok(first), Ok(last)], Type::Bytes) if first <= last => {
                    domain.alphabet.extend(first..=last)
                }
                _ => return refuse("`of` gives text or bytes a range of characters, and text never has a zero"),
            }
        }
        if is_optional && domain.class().is_none() {
            return refuse("only a class can be optional");
        }
        domain.is_optional |= is_optional;
        Ok(domain)
    }
}
