//! Honest vendors get their certificates, and each cheat gets its own rejection.

mod code;
mod deal;
mod draws;
mod fuzz;
mod honest;
mod logs;
mod sandbox;
mod statements;
mod third_parties;
