//! Writes an assumption as a C function that takes the arguments of the function that it is about.

use vouchsafe_ir::{Class, Function, Program, Signature, TypeId, TypeKind};

use crate::entry::{Claim, Count};
use crate::{BufferLength, Length, format};

/// A function of the file, as a predicate sees it. Errors continue a sentence about the assumption.
pub struct Subject<'p> {
    program: &'p Program,
    function: &'p Function,
    signature: &'p Signature,
}

pub struct Predicate {
    params: Vec<String>,
    body: String,
    pub length: Option<BufferLength>,
}

impl<'p> Subject<'p> {
    pub fn new(program: &'p Program, function: &'p Function) -> Option<Self> {
        Some(Self { program, function, signature: program.types.signature(function.ty?)? })
    }

    pub fn claim(&self, claim: &Claim) -> Result<Predicate, String> {
        let mut length = None;
        let body = match claim {
            Claim::Holds(holds) => format!("return ({holds});"),
            Claim::NonNull(names) => {
                names.iter().try_for_each(|name| self.param(name, Class::Pointer).map(drop))?;
                format!("return {};", names.join(" && "))
            }
            Claim::Buffer { buffer, length: count } => {
                let (counted, is_empty) = match count {
                    Count::Number(number) => (Length::Fixed(*number), u8::from(*number == 0).to_string()),
                    Count::Param(name) => (Length::Param(self.param(name, Class::Int)?), format!("!{name}")),
                };
                length = Some(BufferLength { buffer: self.param(buffer, Class::Pointer)?, length: counted });
                format!("return {buffer} || {is_empty};")
            }
            Claim::Text { string, format } => {
                let types = &self.program.types;
                let pointee = types.pointee(self.signature.params[self.param(string, Class::Pointer)?].ty);
                if !pointee.is_some_and(|it| types[it].size == 1 || matches!(types[it].kind, TypeKind::Void)) {
                    return Err(format!("is stale: `{string}` of `{}` does not point to bytes", self.function.name));
                }
                format::matcher(string, format).map_err(|cause| format!("has a `format` that {cause}"))?
            }
        };
        let name = |(index, name): (usize, &String)| if name.is_empty() { neutral_name(index) } else { name.clone() };
        let params = self.signature.params.iter().map(|param| &param.name).enumerate().map(name).collect();
        Ok(Predicate { params, body, length })
    }

    /// `None` if no parameter is or points to a `record`, which the user calls `spelled`. Unless `is_strict`, null passes.
    pub fn invariant(&self, record: TypeId, spelled: &str, holds: &str, is_strict: bool) -> Option<Predicate> {
        let types = &self.program.types;
        // Under their own names, parameters would hide the file's variables from the invariant.
        let params: Vec<_> = (0..self.signature.params.len()).map(neutral_name).collect();
        let on_null = if is_strict { "!it ||" } else { "it &&" };
        let check = |(name, ty): (&String, TypeId)| {
            let (operator, target) = types.pointee(ty).map_or(("&", ty), |pointee| ("", pointee));
            types.is_same(target, record).then(|| {
                format!("{{ const {spelled} *const it = (const {spelled} *){operator}{name};\nif ({on_null} !({holds})) return 0; }}\n")
            })
        };
        let checks: String =
            params.iter().zip(self.signature.params.iter().map(|it| it.ty)).filter_map(check).collect();
        (!checks.is_empty()).then(|| Predicate { params, body: checks + "return 1;", length: None })
    }

    pub fn definition(&self, name: &str, predicate: &Predicate) -> Result<String, String> {
        let Predicate { params, body, .. } = predicate;
        let declarations = params.iter().zip(&self.signature.params).map(|(name, param)| self.declare(name, param.ty));
        let declarations = declarations.collect::<Result<Vec<_>, _>>()?;
        let head = match declarations.is_empty() {
            true => "(void)".to_owned(),
            false if self.signature.has_prototype => format!("({})", declarations.join(", ")),
            // Its arguments arrive promoted.
            false => format!("({}) {};", params.join(", "), declarations.join("; ")),
        };
        let mut text = format!("static _Bool {name}{head}\n{{\n{body}\n}}\n");
        // A macro may have taken a parameter's name since the function was defined.
        for hidden in params.iter().filter(|name| self.program.macro_names.contains(*name)) {
            text =
                format!("#pragma push_macro(\"{hidden}\")\n#undef {hidden}\n{text}#pragma pop_macro(\"{hidden}\")\n");
        }
        Ok(text)
    }

    /// As `const`, so that clang refuses a macro that assigns to it.
    fn declare(&self, name: &str, ty: TypeId) -> Result<String, String> {
        match (&self.program.types[ty].spelling, self.program.types.pointee(ty)) {
            (Some(spelling), _) => Ok(spelling.declare(&format!("const {name}"))),
            (None, Some(_)) => Ok(format!("void *const {name}")),
            (None, None) => {
                Err(format!("cannot be checked: a parameter of `{}` has a type without a name", self.function.name))
            }
        }
    }

    fn param(&self, name: &str, class: Class) -> Result<usize, String> {
        let (params, function) = (&self.signature.params, &self.function.name);
        let index = params.iter().position(|param| param.name == name && !name.is_empty());
        let index = index.ok_or_else(|| format!("is stale: `{function}` has no parameter `{name}`"))?;
        if self.program.types.class(params[index].ty) != Some(class) {
            let wanted = if class == Class::Pointer { "a pointer" } else { "an integer" };
            return Err(format!("is stale: `{name}` of `{function}` is not {wanted}"));
        }
        Ok(index)
    }
}

fn neutral_name(index: usize) -> String {
    format!("vs_argument_{index}")
}
