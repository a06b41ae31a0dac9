//! Redis, or Valkey in its place.

use std::{
    fs,
    io::{Read, Write},
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    model::{
        Context, Env, Reason, Result,
        services::{
            Preset, Service,
            variables::{LOOPBACK, Variables},
        },
    },
    sandbox::bridge::connect_to_port,
    system::process,
};

pub fn find(env: &Env) -> Option<PathBuf> {
    ["redis-server", "valkey-server"].iter().find_map(|name| process::find(name, env, Path::new("/")))
}

pub fn exports(service: &Service, port: u16) -> Variables {
    let login = service
        .password_of("")
        .map(|password| format!(":{}@", utf8_percent_encode(password, NON_ALPHANUMERIC)));
    let url = format!("redis://{}{LOOPBACK}:{port}", login.unwrap_or_default());
    [(Preset::Redis.variable().to_owned(), url)].into()
}

/// Its settings go into a file in `folder`, as anyone can read a program's arguments.
pub fn command(
    program: &Path,
    service: &Service,
    folder: &Path,
    port: u16,
    keeps_data: bool,
) -> Result<Command> {
    let journal = if keeps_data { "yes" } else { "no" };
    let mut settings = format!("port {port}\nbind {LOOPBACK}\nsave \"\"\nappendonly {journal}\n");
    if let Some(password) = service.password_of("") {
        let escaped: String = password.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
        settings += &format!("requirepass \"{escaped}\"\n");
    }
    let file = folder.join("redis.conf");
    fs::write(&file, settings).or_fail(Reason::Storage, file.display())?;
    let mut command = Command::new(program);
    command.arg(file).env_clear();
    Ok(command)
}

/// It accepts connections while it still reads its data.
pub fn is_ready(port: u16) -> bool {
    let ask = || {
        let mut server = connect_to_port(port)?;
        server.set_read_timeout(Some(Duration::from_secs(1)))?;
        let mut answer = [0; 5];
        server.write_all(b"PING\r\n").and_then(|()| server.read_exact(&mut answer)).map(|()| answer)
    };
    ask().is_ok_and(|answer| answer != *b"-LOAD")
}
