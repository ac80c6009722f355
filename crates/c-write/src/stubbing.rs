//! The lines that tell stubs what to do, and which calls to expect.

use std::collections::{BTreeMap, BTreeSet};

use vouchsafe_exec::{Argument, Holder, ObjectId, RecordedCall, Referent, Role, Stop, StubCall};
use vouchsafe_ir::{Partner, Step, TypeId};

use vouchsafe_solve::object_of;

use crate::contents::{Item, items, path_text};
use crate::literal::string;
use crate::scene::{Scene, uncast};
use crate::script::Expectation;

/// More calls than these are only counted.
const MOST_EXPECTED: usize = 6;
/// Unless only a later one shows a mutant.
const MOST_KEPT: usize = 20;
const MOST_COUNTED: usize = 4;
/// This many equal results are written once, with their number.
const SHORTEST_REPEAT: usize = 5;

#[derive(Default)]
pub(crate) struct ExpectedCalls {
    pub expectations: Vec<Expectation>,
    /// How many of them a test has by default.
    pub listed: usize,
    /// The checks on the calls after those, and the stubs that they count.
    pub totals: Vec<String>,
    pub counted: Vec<ObjectId>,
}

impl Scene<'_, '_> {
    fn stub(&self, id: ObjectId) -> String {
        self.writer.stub_name(self.machine, id)
    }

    /// The stubs in the order of their first calls, each with its number of calls.
    fn call_totals(&self) -> Vec<(ObjectId, u32)> {
        let last: BTreeMap<ObjectId, u32> = self.record.calls.iter().map(|it| (it.call.stub, it.call.number)).collect();
        self.record
            .calls
            .iter()
            .filter(|it| it.call.number == 1)
            .map(|it| (it.call.stub, last[&it.call.stub]))
            .collect()
    }

    /// The functions of the file that the run stubbed.
    pub fn isolated(&self) -> BTreeSet<vouchsafe_ir::FunctionId> {
        let defined = |stub| match self.machine.image.referent(stub) {
            Referent::Function(function) if self.machine.program.functions[function].body.is_some() => Some(function),
            _ => None,
        };
        self.record.calls.iter().filter_map(|it| defined(it.call.stub)).collect()
    }

    pub fn stub_scripts(&self) -> Option<Vec<String>> {
        let functions = &self.machine.program.functions;
        let mut lines: Vec<String> =
            self.isolated().into_iter().map(|it| format!("STUB_INSTEAD({});", functions[it].name)).collect();
        let result_call = |holder: &Holder| match *holder {
            Holder::Object(id) => match self.machine.inputs.role(id)? {
                Role::Result(call) => Some((call, *holder)),
                _ => None,
            },
            _ => None,
        };
        let results: BTreeMap<StubCall, Holder> = self.settings.keys().filter_map(result_call).collect();
        for (stub, total) in self.call_totals() {
            self.script_results(
                stub,
                (1..=total).filter_map(|number| results.get(&StubCall { stub, number }).copied()),
                &mut lines,
            )?;
        }
        for (&holder, settings) in self.settings.iter().filter(|(_, settings)| settings.iter().any(|it| it.matters)) {
            match holder {
                Holder::Write(call, param) => self.script_writes(holder, &self.write_head(call, param), &mut lines)?,
                Holder::Errno(StubCall { stub, number }) => {
                    let value =
                        self.value(self.types.basic.int, 32, settings[0].word, &[Partner::Name("errno".to_owned())])?;
                    lines.push(format!("STUB_SETS_ERRNO({}, {number}, {value});", self.stub(stub)));
                }
                Holder::Object(_) => {}
            }
        }
        for &(call, param, word) in &self.record.replayed_writes {
            let ty = self.types.pointee(self.machine.signature_of(call.stub)?.params[usize::from(param)].ty)?;
            let value = self.value(ty, 8 * self.types[ty].size as u8, word, &[])?;
            lines.push(format!(
                "STUB_WRITES({}, {}, {value});",
                self.write_head(call, param),
                self.declaration(ty, "")?
            ));
        }
        lines.extend(
            self.record.failures.iter().map(|call| format!("STUB_FAILS({}, {});", self.stub(call.stub), call.number)),
        );
        if let (Some(Stop::LeftIn(stub)), Some(last)) = (self.machine.stop, self.record.calls.last())
            && !matches!(self.machine.image.referent(stub), Referent::Function(function) if functions[function].never_returns)
        {
            lines.push(format!("STUB_STOPS({}, {});", self.stub(stub), last.call.number));
        }
        Some(lines)
    }

    fn script_results(
        &self,
        stub: ObjectId,
        calls: impl Iterator<Item = Holder>,
        lines: &mut Vec<String>,
    ) -> Option<()> {
        let (name, ty) = (self.stub(stub), self.machine.signature_of(stub)?.result);
        let partners = [Partner::Result(name.clone())];
        let (mut values, mut is_all_zero) = (Vec::new(), true);
        for holder in calls {
            let items = items(self.types, ty, 0, self.settings_of(holder), Some(&[]))?;
            is_all_zero &= items.is_empty();
            values.push(match self.types.class(ty) {
                Some(_) => {
                    let setting = self.settings_of(holder).first()?;
                    self.input_value(Some(setting.var), ty, 8 * setting.cell.size, setting.word, &partners)?
                }
                None => self.whole_initialiser(ty, false, &items, &name)?,
            });
        }
        // Zero goes without saying, but a null pointer is mostly the point of the test.
        if values.is_empty() || (is_all_zero && self.types.pointee(ty).is_none()) {
            return Some(());
        }
        // The last result repeats by itself.
        let last_run = values.iter().rev().take_while(|value| Some(*value) == values.last()).count();
        values.truncate(values.len() + 1 - last_run);
        let runs: Vec<&[String]> = values.chunk_by(|one, next| one == next).collect();
        for group in runs.chunk_by(|one, next| one.len() < SHORTEST_REPEAT && next.len() < SHORTEST_REPEAT) {
            lines.push(match group {
                [run] if run.len() >= SHORTEST_REPEAT => {
                    format!("STUB_RETURNS_TIMES({name}, {}, {});", run.len(), run[0])
                }
                _ => format!("STUB_RETURNS({name}, {});", group.concat().join(", ")),
            });
        }
        Some(())
    }

    /// An initialiser with nothing left to assign.
    fn whole_initialiser(&self, ty: TypeId, is_array: bool, items: &[Item], name: &str) -> Option<String> {
        let (first, second) = self.split_by_unions(items);
        second.is_empty().then(|| self.initialiser(ty, is_array, &first, name))?
    }

    fn write_head(&self, call: StubCall, param: u8) -> String {
        format!("{}, {}, {}", self.stub(call.stub), call.number, self.machine.inputs.param_name(call.stub, param))
    }

    fn script_writes(&self, holder: Holder, head: &str, lines: &mut Vec<String>) -> Option<()> {
        let (types, settings) = (self.types, self.settings_of(holder));
        let (element, target) = *self.record.targets.get(&holder)?;
        let (ty, name) = (self.declaration(element, "")?, self.machine.inputs.name_of(settings[0].var));
        let is_blank = self.record.blank_targets.contains(&holder);
        let is_inward = |item: &Item| {
            let id = object_of(item.word);
            types.pointee(item.part.ty).is_some()
                && id == object_of(target)
                && self.machine.image.referent(id) == Referent::Dynamic
        };
        let (inward, mut items): (Vec<Item>, Vec<Item>) =
            items(types, element, 0, settings, None)?.into_iter().partition(is_inward);
        if types.class(element).is_some() {
            // Bytes that nothing had initialised may as well be zeros.
            let is_near = |one: &Item, next: &Item| next.part.index - one.part.index <= if is_blank { 8 } else { 1 };
            for run in items.chunk_by(is_near) {
                let first = run[0].part.index;
                let value = |index| {
                    run.iter()
                        .find(|it| it.part.index == index)
                        .map_or(Some("0".to_owned()), |it| self.item_value(it, &name))
                };
                let values = (first..=run[run.len() - 1].part.index).map(value).collect::<Option<Vec<_>>>()?.join(", ");
                lines.push(if first == 0 {
                    format!("STUB_WRITES({head}, {ty}, {values});")
                } else {
                    format!("STUB_WRITES_AT({head}, {first}, {ty}, {values});")
                });
            }
        } else if is_blank && items.iter().all(|item| item.part.index == 0) {
            items.retain(|item| item.word != 0);
            lines.push(format!(
                "STUB_WRITES({head}, {ty}, {});",
                self.whole_initialiser(element, false, &items, &name)?
            ));
        } else {
            let is_member = |item: &&Item| {
                !item.part.is_bit_field && item.part.index == 0 && matches!(item.part.path[0], Step::Field { .. })
            };
            for item in items.iter().filter(is_member) {
                let member = path_text(types, &item.part.path);
                lines.push(format!(
                    "STUB_WRITES_FIELD({head}, {ty}, {}, {});",
                    &member[1..],
                    self.item_value(item, &name)?
                ));
            }
            let is_written =
                |offset| items.iter().filter(is_member).chain(&inward).any(|item| item.part.offset == offset);
            for setting in settings.iter().filter(|setting| setting.matters && !is_written(setting.cell.offset)) {
                let cell = setting.cell;
                let scalar = if cell.bits.is_some() { types.basic.unsigned[0] } else { cell.ty };
                let index = Some(cell.offset / i64::from(cell.size))
                    .filter(|index| index * i64::from(cell.size) == cell.offset)?;
                let value = self.value(scalar, 8 * cell.size, setting.word, &[])?;
                lines.push(format!("STUB_WRITES_AT({head}, {index}, {}, {value});", self.declaration(scalar, "")?));
            }
        }
        for item in &inward {
            let (path, _) = types.part_at(element, item.word - target, &|part| types.class(part).is_some())?;
            let [member, pointed] = [&item.part.path, &path].map(|path| path_text(types, path));
            lines.push(format!(
                "STUB_POINTS_FIELD({head}, {ty}, {}, {});",
                member.strip_prefix('.')?,
                pointed.strip_prefix('.')?
            ));
        }
        Some(())
    }

    pub fn expected_calls(&self) -> ExpectedCalls {
        let is_pure = |stub| matches!(self.machine.image.referent(stub), Referent::Function(it) if self.machine.program.functions[it].is_pure);
        let calls = &self.record.calls[self.record.prepared_calls..];
        // A compiler may merge or drop the calls of a pure function.
        let known = if calls.iter().any(|it| is_pure(it.call.stub)) { 0 } else { calls.len().min(MOST_KEPT) };
        let listed = known.min(MOST_EXPECTED);
        let is_counted = |&(stub, _): &(ObjectId, u32)| !is_pure(stub) && calls.iter().any(|it| it.call.stub == stub);
        let is_open = calls.len() > listed || self.record.prepared_calls > 0;
        let counted =
            Vec::from_iter(self.call_totals().into_iter().filter(|it| is_open && is_counted(it)).take(MOST_COUNTED));
        let totals = if is_open {
            counted.iter().map(|&(stub, total)| format!("CHECK_CALLS({}, {total});", self.stub(stub))).collect()
        } else if self.writer.may_call_stubs(self.machine) {
            vec!["CHECK_NO_OTHER_CALLS();".to_owned()]
        } else {
            Vec::new()
        };
        let expectations = calls[..known].iter().map(|call| self.expectation(call)).collect();
        ExpectedCalls { expectations, listed, totals, counted: counted.into_iter().map(|(stub, _)| stub).collect() }
    }

    /// A check that the call under test calls no stub.
    pub fn no_further_calls(&self) -> String {
        match self.call_totals().first() {
            Some(&(stub, total)) => format!("CHECK_CALLS({}, {total});", self.stub(stub)),
            None => "CHECK_NO_OTHER_CALLS();".to_owned(),
        }
    }

    fn expectation(&self, recorded: &RecordedCall) -> Expectation {
        let (stub, types) = (self.stub(recorded.call.stub), self.types);
        let params = self.machine.signature_of(recorded.call.stub).into_iter().flat_map(|signature| &signature.params);
        let argument = |(index, (param, argument)): (usize, (&vouchsafe_ir::Param, &Argument))| match argument {
            Argument::Unknown => None,
            Argument::Content { bytes, is_text: true, .. } => Some(format!("TEXT({})", string(bytes))),
            Argument::Content { bytes, .. } => {
                Some(format!("BYTES({})", bytes.iter().map(u8::to_string).collect::<Vec<_>>().join(", ")))
            }
            &Argument::Word(word) => {
                let partners = [Partner::Argument(stub.clone(), index)];
                let value = self.value(param.ty, 8 * types[param.ty].size as u8, word, &partners);
                Some(value.map_or("NOT_NULL".to_owned(), |text| uncast(&text).to_owned()))
            }
        };
        Expectation { arguments: params.zip(&recorded.arguments).enumerate().map(argument).collect(), stub }
    }
}
