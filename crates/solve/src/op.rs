//! Operators on machine words and what they compute.
//!
//! A word of `bits` bits sits zero-extended in a `u64`; a float is its IEEE encoding, 32 or 64 bits wide.

/// An operator with two operands of one width. Comparisons give one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    Eq,
    Ne,
    ULt,
    ULe,
    SLt,
    SLe,
    /// Whether the exact result does not fit the width.
    SAddOverflows,
    SSubOverflows,
    SMulOverflows,
    UMulOverflows,
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// The float comparisons are false when an operand is NaN.
    FEq,
    FLt,
    FLe,
}

/// An operator with one operand, whose result may have another width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnOp {
    /// Truncates, or extends with zeros.
    Resize,
    SignExtend,
    ByteSwap,
    CountOnes,
    LeadingZeros,
    TrailingZeros,
    FloatResize,
    SignedToFloat,
    UnsignedToFloat,
    FloatToSigned,
    FloatToUnsigned,
}

/// The word of `bits` ones.
#[inline]
pub fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - u32::from(bits))
}

/// A word read as two's complement.
#[inline]
pub fn signed(word: u64, bits: u8) -> i64 {
    let spare = 64 - u32::from(bits);
    (word << spare) as i64 >> spare
}

/// A word read as a float.
#[inline]
pub fn to_float(word: u64, bits: u8) -> f64 {
    if bits == 32 { f64::from(f32::from_bits(word as u32)) } else { f64::from_bits(word) }
}

/// The encoding of the nearest float of `bits` bits.
#[inline]
pub fn from_float(value: f64, bits: u8) -> u64 {
    if bits == 32 { u64::from((value as f32).to_bits()) } else { value.to_bits() }
}

impl BinOp {
    /// Whether the result is one bit, whatever the operands' width.
    #[inline]
    pub fn is_test(self) -> bool {
        use BinOp::*;
        matches!(
            self,
            Eq | Ne
                | ULt
                | ULe
                | SLt
                | SLe
                | FEq
                | FLt
                | FLe
                | SAddOverflows
                | SSubOverflows
                | SMulOverflows
                | UMulOverflows
        )
    }

    /// The test for signed overflow of `Add`, `Sub` or `Mul`.
    #[inline]
    pub fn overflow_test(self) -> Option<Self> {
        match self {
            Self::Add => Some(Self::SAddOverflows),
            Self::Sub => Some(Self::SSubOverflows),
            Self::Mul => Some(Self::SMulOverflows),
            _ => None,
        }
    }

    /// The result. Division by zero and oversized shifts give what SMT-LIB gives: whoever needs C's rules checks first.
    #[inline(always)]
    pub fn apply(self, bits: u8, a: u64, b: u64) -> u64 {
        use BinOp::*;
        let (sa, sb) = (signed(a, bits), signed(b, bits));
        let misfits = |exact: Option<i64>| u64::from(exact.is_none_or(|value| signed(value as u64, bits) != value));
        // Rounding a double result to single equals computing in single, for these four operators.
        let float = |op: fn(f64, f64) -> f64| from_float(op(to_float(a, bits), to_float(b, bits)), bits);
        let word = match self {
            Add => a.wrapping_add(b),
            Sub => a.wrapping_sub(b),
            Mul => a.wrapping_mul(b),
            UDiv => a.checked_div(b).unwrap_or(u64::MAX),
            SDiv if sb == 0 => (if sa < 0 { 1 } else { -1i64 }) as u64,
            SDiv => sa.wrapping_div(sb) as u64,
            URem => a.checked_rem(b).unwrap_or(a),
            SRem if sb == 0 => a,
            SRem => sa.wrapping_rem(sb) as u64,
            And => a & b,
            Or => a | b,
            Xor => a ^ b,
            Shl | LShr if b >= u64::from(bits) => 0,
            Shl => a << b,
            LShr => a >> b,
            AShr => (sa >> b.min(63)) as u64,
            Eq => u64::from(a == b),
            Ne => u64::from(a != b),
            ULt => u64::from(a < b),
            ULe => u64::from(a <= b),
            SLt => u64::from(sa < sb),
            SLe => u64::from(sa <= sb),
            SAddOverflows => misfits(sa.checked_add(sb)),
            SSubOverflows => misfits(sa.checked_sub(sb)),
            SMulOverflows => misfits(sa.checked_mul(sb)),
            UMulOverflows => u64::from(a.checked_mul(b).is_none_or(|product| product > mask(bits))),
            FAdd => float(|x, y| x + y),
            FSub => float(|x, y| x - y),
            FMul => float(|x, y| x * y),
            FDiv => float(|x, y| x / y),
            FEq => u64::from(to_float(a, bits) == to_float(b, bits)),
            FLt => u64::from(to_float(a, bits) < to_float(b, bits)),
            FLe => u64::from(to_float(a, bits) <= to_float(b, bits)),
        };
        word & mask(bits)
    }
}

impl UnOp {
    /// The result, `to` bits wide, for an operand `from` bits wide.
    #[inline(always)]
    pub fn apply(self, from: u8, to: u8, a: u64) -> u64 {
        use UnOp::*;
        let word = match self {
            Resize => a,
            SignExtend => signed(a, from) as u64,
            ByteSwap => a.swap_bytes() >> (64 - u32::from(from)),
            CountOnes => u64::from(a.count_ones()),
            LeadingZeros => u64::from(a.leading_zeros() - (64 - u32::from(from))),
            TrailingZeros => u64::from(a.trailing_zeros().min(u32::from(from))),
            FloatResize => from_float(to_float(a, from), to),
            // Going through a double would round twice.
            SignedToFloat if to == 32 => u64::from((signed(a, from) as f32).to_bits()),
            UnsignedToFloat if to == 32 => u64::from((a as f32).to_bits()),
            SignedToFloat => (signed(a, from) as f64).to_bits(),
            UnsignedToFloat => (a as f64).to_bits(),
            FloatToSigned => to_float(a, from) as i64 as u64,
            FloatToUnsigned => to_float(a, from) as u64,
        };
        word & mask(to)
    }
}
