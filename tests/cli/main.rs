//! Tests that use real git, real hooks and real processes. One binary, so that it links once.
#![allow(clippy::disallowed_methods, reason = "tests start their own processes")]

mod sandbox;
