//! What is particular to each agent CLI.

pub const BUNDLED: &[(&str, &str)] = &[("shell", "command: [sh, \"{promptFile}\"]")];
