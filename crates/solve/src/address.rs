//! How a pointer is a word: an object's number above a biased offset, so that arithmetic on it is plain arithmetic.

const BIAS: i64 = 1 << 31;

#[inline]
pub const fn address(object: u32, offset: i64) -> u64 {
    ((object as u64) << 32).wrapping_add((offset + BIAS) as u64)
}

/// 0 for null and for fixed addresses.
#[inline]
pub const fn object_of(address: u64) -> u32 {
    (address >> 32) as u32
}

#[inline]
pub const fn offset_of(address: u64) -> i64 {
    address as u32 as i64 - BIAS
}
