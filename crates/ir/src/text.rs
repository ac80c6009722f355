//! The text form of a program, for snapshots and debugging.

use std::fmt::{self, Display, Formatter};

use cranelift_entity::EntityRef;

use crate::{
    Body, Call, Class, ConstId, Constant, CounterSum, EdgeId, Excerpt, FunctionId, Global, Inst, Mark, Operand,
    Passing, Program, Slot, TypeId,
};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.globals.values().try_for_each(|global| self.write_global(f, global))?;
        self.functions.keys().try_for_each(|id| write!(f, "\n{}", self.display_function(id)))
    }
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().collect::<Vec<_>>().join(", ")
}

impl Program {
    /// A function's declaration, code, decisions and arms.
    pub fn display_function(&self, id: FunctionId) -> impl Display {
        fmt::from_fn(move |f| {
            let function = &self.functions[id];
            write!(f, "{} ; {:?}", self.declaration(function.ty, &function.name), function.origin)?;
            let traits = [
                (function.is_static, "static"),
                (function.is_weak, "weak"),
                (function.returns_twice, "returns twice"),
                (function.never_returns, "noreturn"),
                (function.is_pure, "pure"),
            ];
            traits.iter().filter(|(holds, _)| *holds).try_for_each(|(_, name)| write!(f, ", {name}"))?;
            writeln!(f)?;
            function.body.iter().try_for_each(|body| self.write_body(f, body))?;
            write!(f, "{}", self.display_decisions(id))
        })
    }

    /// A function's decisions and arms.
    pub fn display_decisions(&self, function: FunctionId) -> impl Display {
        fmt::from_fn(move |f| {
            for (id, decision) in self.decisions.decisions.iter().filter(|(_, it)| it.function == function) {
                writeln!(f, "  {id}{}", if decision.is_contract { " (contract)" } else { "" })?;
                for (index, condition) in decision.conditions.iter().enumerate() {
                    let [no, yes] =
                        [0, 1].map(|side| format!("{} [{}]", condition.next[side], sum(&condition.counts[side])));
                    writeln!(f, "    c{index} {} ? {yes} : {no}", condition.source)?;
                }
            }
            let mut arms = self.decisions.arms.iter().filter(|(_, arm)| arm.function == function);
            arms.try_for_each(|(id, arm)| writeln!(f, "  {id} {} [{}]", arm.source, sum(&arm.count)))
        })
    }

    fn write_global(&self, f: &mut Formatter<'_>, global: &Global) -> fmt::Result {
        const SHOWN: usize = 32;
        let Global { name, kind, ty, origin, is_const, is_weak, bytes, addresses } = global;
        write!(f, "{} ; {kind:?}, {origin:?}{}", self.declaration(*ty, name), if *is_const { ", const" } else { "" })?;
        write!(f, "{}, {} bytes", if *is_weak { ", weak" } else { "" }, bytes.len())?;
        if bytes.iter().any(|&byte| byte != 0) {
            let more = if bytes.len() > SHOWN { "..." } else { "" };
            write!(f, " \"{}\"{more}", bytes[..bytes.len().min(SHOWN)].escape_ascii())?;
        }
        addresses
            .iter()
            .try_for_each(|&(offset, address)| write!(f, ", {} at {offset}", self.constant_text(address)))?;
        writeln!(f)
    }

    fn write_body(&self, f: &mut Formatter<'_>, body: &Body) -> fmt::Result {
        let [params, results] = [&body.params, &body.results].map(|slots| joined(slots.iter().map(Slot::to_string)));
        writeln!(f, "  ({params}) -> ({results}), {} variables", body.variables)?;
        for (pc, (&inst, line)) in body.insts.iter().zip(&body.lines).enumerate() {
            writeln!(f, "  {pc:4} L{line:<4} {}", self.inst_text(body, inst))?;
        }
        Ok(())
    }

    pub fn inst_text(&self, body: &Body, inst: Inst) -> String {
        let show = |operand| self.operand_text(operand);
        let of = |record: Option<TypeId>| {
            record.map_or(String::new(), |ty| format!(" of {}", self.declaration(Some(ty), "")))
        };
        match inst {
            Inst::Copy { dst, src } => format!("r{dst} = {}", show(src)),
            Inst::Binary { op, bits, dst, a, b } => format!("r{dst} = {op:?}.{bits} {}, {}", show(a), show(b)),
            Inst::NoOverflow { op, bits, dst, a, b } => {
                format!("r{dst} = checked {op:?}.{bits} {}, {}", show(a), show(b))
            }
            Inst::Unary { op, from, to, dst, a } => format!("r{dst} = {op:?}.{from}.{to} {}", show(a)),
            Inst::Select { bits, dst, condition, then, otherwise } => {
                format!("r{dst} = select.{bits} {}", joined([condition, then, otherwise].map(show)))
            }
            Inst::Offset { dst, base, index, scale, .. } => {
                format!("r{dst} = {} + {} * {scale}", show(base), show(index))
            }
            Inst::Member { dst, base, offset, align, record } => {
                format!("r{dst} = member {} + {offset}, align {align}{}", show(base), of(record))
            }
            Inst::Relate { op, dst, a, b } => format!("r{dst} = relate {op:?} {}, {}", show(a), show(b)),
            Inst::Address { dst, pointer } => format!("r{dst} = address {}", show(pointer)),
            Inst::Pointer { dst, address } => format!("r{dst} = pointer {}", show(address)),
            Inst::Load { dst, address, size, align, class, is_volatile } => {
                let volatile = if is_volatile { "volatile " } else { "" };
                format!("r{dst} = {volatile}load {class:?}.{size} {}, align {align}", show(address))
            }
            Inst::Store { value, address, size, align, class } => {
                format!("store {class:?}.{size} {} to {}, align {align}", show(value), show(address))
            }
            Inst::Alloca { dst, size, record } => format!("r{dst} = alloca {}{}", show(size), of(record)),
            Inst::Jump { target } => format!("jump {target}"),
            Inst::Branch { condition, edge, targets } => {
                let [no, yes] = [0, 1].map(|side| self.edge_text(edge, side, targets[side]));
                format!("branch {} ? {yes} : {no}", show(condition))
            }
            Inst::Switch { value, bits, table } => {
                let table = &body.switches[table as usize];
                let arm = |arm: u32| self.edge_text(table.first_edge, arm as usize, table.targets[arm as usize]);
                let cases = table.cases.iter().map(|&(value, index)| format!("{value}: {}", arm(index)));
                format!("switch.{bits} {}, {}", show(value), joined(cases.chain([format!("else {}", arm(0))])))
            }
            Inst::Count { counter } => format!("count #{counter}"),
            Inst::Check { ok, trap } => format!("check {} or {trap:?}", show(ok)),
            Inst::Call { call } => self.call_text(&body.calls[call as usize]),
            Inst::Return { count, values } => {
                format!("return {}", joined(values.into_iter().take(count.into()).map(show))).trim_end().to_owned()
            }
            Inst::VaStart { list } => format!("va_start {}", show(list)),
            Inst::Barrier => "barrier".to_owned(),
            Inst::Unmodelled { what } => format!("unmodelled {}", body.unmodelled[what as usize]),
        }
    }

    fn call_text(&self, call: &Call) -> String {
        let results = joined(call.results.iter().map(|(reg, slot)| format!("{slot} r{reg}")));
        let args = joined(call.args.iter().map(|&(arg, slot)| format!("{slot} {}", self.operand_text(arg))));
        let equals = if results.is_empty() { "" } else { " = " };
        let routable = if call.is_routable { ", routable" } else { "" };
        format!("{results}{equals}call {}({args}){routable}", self.operand_text(call.callee))
    }

    fn edge_text(&self, first: EdgeId, arm: usize, target: u32) -> String {
        match &self.decisions.edges[EdgeId::new(first.index() + arm)].marks[..] {
            [] => target.to_string(),
            marks => format!("{target} {{{}}}", joined(marks.iter().map(Mark::to_string))),
        }
    }

    pub fn operand_text(&self, operand: Operand) -> String {
        if operand.is_constant() {
            self.constant_text(self.constants[ConstId::new(operand.index())])
        } else {
            format!("r{}", operand.index())
        }
    }

    fn constant_text(&self, constant: Constant) -> String {
        match constant {
            Constant::Word(word @ ..0x1_0000) => word.to_string(),
            Constant::Word(word) => format!("{word:#x}"),
            Constant::Global(id, 0) => format!("@{}", self.globals[id].name),
            Constant::Global(id, offset) => format!("@{}{offset:+}", self.globals[id].name),
            Constant::Function(id) => format!("@{}", self.functions[id].name),
            Constant::Undefined => "undefined".to_owned(),
        }
    }

    fn declaration(&self, ty: Option<TypeId>, name: &str) -> String {
        match ty.map(|ty| (ty, &self.types[ty].spelling)) {
            Some((_, Some(spelling))) => spelling.declare(name),
            Some((ty, None)) => format!("{ty} {name}").trim_end().to_owned(),
            None => name.to_owned(),
        }
    }
}

fn sum(terms: &CounterSum) -> String {
    let term = |&(counter, factor): &(u32, i32)| match factor {
        1 => format!("+#{counter}"),
        -1 => format!("-#{counter}"),
        _ => format!("{factor:+}#{counter}"),
    };
    terms.iter().map(term).collect::<String>().trim_start_matches('+').to_owned()
}

impl Display for Slot {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match (self.passing, self.class) {
            (Passing::ByValue(size), _) => write!(f, "byval.{size}"),
            (Passing::Result, _) => write!(f, "result"),
            (Passing::Direct, Class::Pointer) => write!(f, "ptr"),
            (Passing::Direct, Class::Int) => write!(f, "i{}", self.bits),
            (Passing::Direct, Class::Float) => write!(f, "f{}", self.bits),
        }
    }
}

impl Display for Mark {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Condition { decision, index, value } => write!(f, "{decision}.c{index} {value}"),
            Self::Arm(arm) => write!(f, "{arm}"),
        }
    }
}

impl Display for Excerpt {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{} `{}`", self.line, self.column, self.text)?;
        self.in_macro.iter().try_for_each(|name| write!(f, " in {name}"))
    }
}
