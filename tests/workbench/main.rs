//! The workbench as a user meets it: the real program in a terminal.
#![cfg(test)]

#[path = "../common/mod.rs"]
mod common;

mod answers;
mod launching;
mod looks;
