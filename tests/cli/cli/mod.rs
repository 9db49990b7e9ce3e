//! Arguments, questions and screens.

mod asking;
mod help;
mod screens;
mod scripting;
