//! The documents agree with the code.

mod architecture;
mod manual;
