//! The beginnings of tests that the user is to write.

use vouchsafe_c_suite::{Style, is_suite_macro};
use vouchsafe_ir::{Class, Constant, FunctionId, GlobalKind, Origin, Program, Signature, Treatment, TypeId, TypeKind};

use crate::unity;

/// How many elements a buffer gets.
pub(crate) const BUFFER: usize = 256;
/// A struct with more members than these is left to the user.
const MOST_MEMBERS: usize = 12;

/// A call of one function, with a zeroed object behind each pointer.
pub(crate) struct Frame<'p> {
    pub program: &'p Program,
    pub function: FunctionId,
    pub signature: &'p Signature,
}

impl<'p> Frame<'p> {
    /// `None` if a test cannot declare its parameters or its result.
    pub fn new(program: &'p Program, function: FunctionId) -> Option<Self> {
        let types = &program.types;
        let signature = types.signature(program.functions[function].ty?)?;
        let mut parts = signature.params.iter().map(|param| param.ty).chain([signature.result]);
        parts.all(|ty| types[types[ty].unqualified].spelling.is_some()).then_some(Self { program, function, signature })
    }

    /// A name for a local variable that hides nothing.
    pub fn local(&self, name: &str) -> String {
        let is_taken = self.program.reserved_names.contains(name) || is_suite_macro(name);
        if is_taken { format!("{name}_") } else { name.to_owned() }
    }

    pub fn argument(&self, index: usize) -> String {
        match self.signature.param_name(index) {
            name if name == "result" => "result_argument".to_owned(),
            name => self.local(&name),
        }
    }

    pub fn declaration(&self, ty: TypeId, name: &str) -> Option<String> {
        let types = &self.program.types;
        Some(types[types[ty].unqualified].spelling.as_ref()?.declare(name))
    }

    /// A new zeroed object for a pointer to point to, if its type says what that would be.
    pub fn new_object(&self, pointer: TypeId) -> Option<String> {
        let types = &self.program.types;
        let pointee = types.pointee(pointer)?;
        match types[pointee].kind {
            TypeKind::Void => Some(format!("NEW_ARRAY(char, {BUFFER}, {{ 0 }})")),
            TypeKind::Record { .. } => Some(format!("NEW({}, {{ 0 }})", self.declaration(pointee, "")?)),
            _ if types[pointee].size == 0 => None,
            _ => Some(format!("NEW_ARRAY({}, {BUFFER}, {{ 0 }})", self.declaration(pointee, "")?)),
        }
    }

    pub fn declarations(&self) -> Vec<String> {
        let declare = |(index, param): (usize, &vouchsafe_ir::Param)| {
            let value = match self.program.types.class(param.ty) {
                Some(Class::Pointer) => self.new_object(param.ty).unwrap_or_else(|| "NULL".to_owned()),
                Some(_) => "0".to_owned(),
                None => "{ 0 }".to_owned(),
            };
            Some(format!("{} = {value};", self.declaration(param.ty, &self.argument(index))?))
        };
        self.signature.params.iter().enumerate().filter_map(declare).collect()
    }

    pub fn has_result(&self) -> bool {
        self.program.types[self.signature.result].size > 0
    }

    pub fn call(&self, keeps_result: bool) -> String {
        let arguments: Vec<String> = (0..self.signature.params.len()).map(|index| self.argument(index)).collect();
        let name = &self.program.functions[self.function].name;
        let name = if self.program.macro_names.contains(name) { format!("({name})") } else { name.clone() };
        let call = format!("{name}({});", arguments.join(", "));
        let result = self.declaration(self.signature.result, &self.local("result")).filter(|_| keeps_result);
        result.map_or(call.clone(), |result| format!("{result} = {call}"))
    }

    /// The stubs that it can come to call.
    fn stubs(&self) -> impl Iterator<Item = (&'p str, &'p Signature)> {
        let functions = self.program.reachable_from(self.function).into_iter().map(|id| &self.program.functions[id]);
        let stubs = functions.filter(|function| function.treatment() == Treatment::Stub);
        stubs.filter_map(|stub| Some((stub.name.as_str(), self.program.types.signature(stub.ty?)?)))
    }

    /// The numbers and strings among a variable, its members, and those of what it points to.
    fn places(&self, name: &str, ty: TypeId) -> Vec<String> {
        let types = &self.program.types;
        let is_text = |ty| matches!(types[ty].kind, TypeKind::Int { is_text: true, .. });
        let is_plain = |ty| match types[ty].kind {
            TypeKind::Pointer(element) | TypeKind::Array { element, .. } => is_text(element),
            _ => types.class(ty).is_some(),
        };
        let (record, arrow) = types.pointee(ty).map_or((ty, "."), |pointee| (pointee, "->"));
        let members = types.fields(record).iter().filter(|field| !field.name.is_empty() && is_plain(field.ty));
        match () {
            () if is_plain(ty) => vec![name.to_owned()],
            () if is_plain(record) => vec![format!("{name}[0]")],
            () => members.take(MOST_MEMBERS).map(|field| format!("{name}{arrow}{}", field.name)).collect(),
        }
    }

    /// The same for the file's variables that it can come to use.
    fn variables(&self) -> Vec<String> {
        let program = self.program;
        let mentioned = program.reachable_from(self.function).into_iter().flat_map(|id| program.constants_in(id));
        let globals = mentioned.filter_map(|it| if let Constant::Global(id, _) = it { Some(id) } else { None });
        let globals = std::collections::BTreeSet::from_iter(globals).into_iter().map(|id| &program.globals[id]);
        let settable = globals.filter(|it| {
            matches!(it.kind, GlobalKind::Defined | GlobalKind::Extern) && !it.is_const && it.origin != Origin::System
        });
        settable.filter_map(|global| Some(self.places(&global.name, global.ty?))).flatten().collect()
    }
}

/// A test that fails until it is filled in.
pub fn skeleton(program: &Program, function: FunctionId, name: &str, style: &Style) -> Option<String> {
    let frame = Frame::new(program, function)?;
    let mut before = frame.declarations();
    before.extend(frame.variables().iter().map(|place| format!("// {place} = ...;")));
    for (stub, signature) in frame.stubs() {
        before.extend((program.types[signature.result].size > 0).then(|| format!("// STUB_RETURNS({stub}, ...);")));
        let params: String =
            (0..signature.params.len()).map(|index| format!(", {}", signature.param_name(index))).collect();
        before.push(format!("// EXPECT_CALL({stub}{params});"));
    }
    let result = frame.local("result");
    let check = match program.types.class(frame.signature.result) {
        Some(Class::Int) => format!("CHECK_EQ({result}, ...);"),
        Some(Class::Float) => format!("CHECK_REAL({result}, ...);"),
        Some(Class::Pointer) => format!("CHECK_NOT_NULL({result});"),
        None => "CHECK_EQ(..., ...);".to_owned(),
    };
    let after =
        vec![format!("// {}", unity::check(&check, style)), "CHECK(!\"this test is not written yet\");".to_owned()];
    let paragraphs =
        [before, vec![frame.call(frame.has_result())], after].into_iter().filter(|lines| !lines.is_empty());
    let paragraphs: Vec<String> =
        paragraphs.map(|lines| lines.iter().map(|line| format!("    {line}\n")).collect()).collect();
    Some(format!("{}\n{{\n{}}}\n", unity::heading(name, style), paragraphs.join("\n")))
}

/// The first row of a table.
pub fn table_skeleton(program: &Program, function: FunctionId) -> Option<String> {
    let (frame, types) = (Frame::new(program, function)?, &program.types);
    let (mut inputs, mut outputs) = (Vec::new(), frame.places("result", frame.signature.result));
    for (index, param) in frame.signature.params.iter().enumerate() {
        let places = frame.places(&frame.argument(index), param.ty);
        outputs
            .extend(places.iter().filter(|_| types.pointee(param.ty).is_some_and(|it| !types[it].is_const)).cloned());
        inputs.extend(places);
    }
    inputs.extend(frame.variables());
    outputs.extend(frame.variables());
    for (stub, signature) in frame.stubs() {
        inputs.extend(types.class(signature.result).map(|_| format!("{stub}()")));
        outputs.push(format!("calls {stub}"));
    }
    let expected = outputs.into_iter().map(|place| format!("expect {place}"));
    let columns: Vec<String> =
        ["test", "requirement"].map(String::from).into_iter().chain(inputs).chain(expected).collect();
    Some(columns.join(",") + "\n")
}
