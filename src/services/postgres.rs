//! PostgreSQL. `initdb` takes a second or more, so each instance starts from a copy of an empty cluster.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{MetadataExt, lchown},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::SystemTime,
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    model::{
        Context, Env, Reason, Result,
        id::stable_hash,
        services::{
            Login, Preset, Service,
            variables::{LOOPBACK, Variables},
        },
        text,
    },
    system::{files::delete_folder, home::own_dir, process, wildcards::paths_matching},
};

/// These would lead a client past `PGHOST` and `PGPORT`.
pub const OTHER_WAYS: [&str; 2] = ["PGSERVICE", "PGHOSTADDR"];

/// Packages keep the server off PATH.
const PLACES: [&str; 5] = [
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "Applications/Postgres.app/Contents/Versions/latest/bin",
];
const SUPERUSER: &str = "postgres";
/// The first is that of the official image, and so of most CI.
const LOCALES: [&str; 3] = ["en_US.UTF-8", "C.UTF-8", "C"];
const KEPT_TEMPLATES: usize = 8;
const PID_FILE: &str = "postmaster.pid";

const NOBODY: u32 = 65534;
/// The server refuses to run as root. As nobody, it keeps the right to pass through root's private folders.
const AS_NOBODY: &str = "--securebits +no_setuid_fixup --reuid 65534 --regid 65534 --clear-groups \
    --inh-caps +dac_override --ambient-caps +dac_override";

pub fn find(env: &Env) -> Option<PathBuf> {
    let on_path =
        process::find("postgres", env, Path::new("/")).and_then(|program| program.canonicalize().ok());
    let is_whole = |program: &PathBuf| program.exists() && program.with_file_name("initdb").exists();
    on_path.filter(is_whole).or_else(|| {
        let folders = PLACES.iter().flat_map(|place| paths_matching(Path::new("/"), place));
        let version = |program: &PathBuf| {
            let path = program.to_string_lossy();
            path.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse::<u32>().ok())
        };
        folders.map(|folder| folder.join("postgres")).filter(is_whole).max_by_key(version)
    })
}

/// Fills in what a client would, and adds the superuser. Other users of this machine can reach the port, so that gets a
/// password that they cannot guess, unless the project has its own.
pub fn complete_logins(service: &mut Service, env: &Env, templates: &Path) -> Result<()> {
    for login in service.logins.iter_mut().filter(|login| login.user.is_empty()) {
        env.get("USER").unwrap_or(SUPERUSER).clone_into(&mut login.user);
    }
    for login in service.logins.iter_mut().filter(|login| login.database.is_empty()) {
        login.database.clone_from(&login.user);
    }
    if service.logins.iter().all(|login| login.user != SUPERUSER) {
        let password = own_password(templates).or_fail(Reason::Storage, templates.display())?;
        service.logins.push(Login { user: SUPERUSER.to_owned(), password, database: SUPERUSER.to_owned() });
    }
    Ok(())
}

fn own_password(templates: &Path) -> io::Result<String> {
    let file = templates.join("password");
    if !file.exists() {
        own_dir(templates)?;
        let mut bytes = [0; 16];
        io::Read::read_exact(&mut File::open("/dev/urandom")?, &mut bytes)?;
        let mut new = tempfile::NamedTempFile::new_in(templates)?;
        write!(new, "{:032x}", u128::from_le_bytes(bytes))?;
        #[expect(clippy::let_underscore_must_use, reason = "another process may have been first")]
        let _ = new.persist_noclobber(&file);
    }
    fs::read_to_string(file)
}

/// For the login that is `wanted`, or else the first.
pub fn exports(service: &Service, wanted: Option<&Login>, port: u16) -> Variables {
    let is_wanted = |login: &&Login| {
        wanted.is_some_and(|wanted| {
            wanted.database == login.database && ["", &login.user].contains(&&*wanted.user)
        })
    };
    let Login { user, password, database } =
        service.logins.iter().find(is_wanted).or(service.logins.first()).cloned().unwrap_or_default();
    let encoded = |part: &str| {
        utf8_percent_encode(part, NON_ALPHANUMERIC).to_string().replace("%5F", "_").replace("%2D", "-")
    };
    let login = text::joined([encoded(&user), encoded(&password)], ":");
    let url = format!("postgresql://{login}@{LOOPBACK}:{port}/{}", encoded(&database));
    let exports = [
        (Preset::Postgres.variable(), url),
        ("PGHOST", LOOPBACK.to_owned()),
        ("PGPORT", port.to_string()),
        ("PGUSER", user),
        ("PGPASSWORD", password),
        ("PGDATABASE", database),
        ("PGSSLMODE", "disable".to_owned()),
    ];
    exports.map(|(name, value)| (name.to_owned(), value)).into()
}

/// The server keeps its state in the last line of this file, which is what `pg_ctl` goes by.
pub fn is_ready(data: &Path) -> bool {
    fs::read_to_string(data.join(PID_FILE)).is_ok_and(|text| text.trim_end().ends_with("ready"))
}

pub struct Postgres<'a> {
    program: &'a Path,
    /// In a sandbox it is another user only in its own eyes.
    is_in_sandbox: bool,
}

impl<'a> Postgres<'a> {
    pub fn new(program: &'a Path, is_in_sandbox: bool) -> Self {
        Self { program, is_in_sandbox }
    }

    pub fn command(&self, data: &Path, port: u16, keeps_data: bool) -> Command {
        let mut command = self.tool("postgres");
        command.arg("-D").arg(data).args(["-p", &port.to_string()]);
        let settings = [
            "listen_addresses=localhost",
            "unix_socket_directories=",
            "dynamic_shared_memory_type=mmap",
            "shared_buffers=32MB",
            "timezone=UTC",
            if keeps_data { "fsync=on" } else { "fsync=off" },
        ];
        command.args(settings.iter().flat_map(|setting| ["-c", setting]));
        command
    }

    fn is_nobody(&self) -> bool {
        rustix::process::geteuid().is_root() && !self.is_in_sandbox
    }

    fn tool(&self, name: &str) -> Command {
        let program = self.program.with_file_name(name);
        let mut command = Command::new(if self.is_nobody() { Path::new("setpriv") } else { &program });
        if self.is_nobody() {
            command.args(AS_NOBODY.split_whitespace()).arg(program);
        }
        command.env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C").current_dir("/");
        command
    }

    /// Gives it an empty cluster with the service's logins, unless it has data.
    pub fn provide_data(&self, service: &Service, templates: &Path, data: &Path) -> Result<()> {
        let provide = || {
            if data.exists() {
                // No server runs, but after a restart another process may have the id in that file.
                return fs::remove_file(data.join(PID_FILE)).or_else(|error| {
                    if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) }
                });
            }
            let (template, _in_use) = Self::new(self.program, false).template(service, templates)?;
            let unfinished = data.with_extension("new");
            delete_folder(&unfinished)?;
            self.copy(&template, &unfinished)?;
            fs::rename(unfinished, data)
        };
        provide().or_fail(Reason::BadConfig, "cannot make its database")
    }

    fn copy(&self, from: &Path, to: &Path) -> io::Result<()> {
        for entry in walkdir::WalkDir::new(from) {
            let entry = entry?;
            let copy = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
            if entry.file_type().is_dir() {
                own_dir(&copy)?
            } else {
                fs::copy(entry.path(), &copy).map(drop)?
            }
            self.hand_over(&copy)?;
        }
        Ok(())
    }

    fn hand_over(&self, path: &Path) -> io::Result<()> {
        if self.is_nobody() { lchown(path, Some(NOBODY), Some(NOBODY)) } else { Ok(()) }
    }

    /// It stays for as long as the returned file is open.
    fn template(&self, service: &Service, templates: &Path) -> io::Result<(PathBuf, File)> {
        let server = self.program.metadata()?;
        let key = format!("{:?} {} {} {:?}", self.program, server.len(), server.mtime(), service.logins);
        let template = templates.join(format!("postgres-{:016x}", stable_hash(key.as_bytes())));
        own_dir(templates)?;
        let lock = File::create(templates.join("lock"))?;
        lock.lock_shared()?;
        if !template.exists() {
            lock.unlock().and_then(|()| lock.lock())?;
            if !template.exists() {
                forget_old(templates)?;
                let unfinished = templates.join("unfinished");
                self.make_cluster(service, &unfinished)?;
                fs::rename(unfinished, &template)?;
            }
            lock.unlock().and_then(|()| lock.lock_shared())?;
        }
        File::open(&template)?.set_modified(SystemTime::now())?;
        Ok((template, lock))
    }

    fn make_cluster(&self, service: &Service, folder: &Path) -> io::Result<()> {
        delete_folder(folder)?;
        own_dir(folder).and_then(|()| self.hand_over(folder))?;
        let initdb = |locale| {
            let options = [
                "-U",
                SUPERUSER,
                "-E",
                "UTF8",
                "--auth=trust",
                "--no-sync",
                "--wal-segsize=1",
                "--locale",
                locale,
            ];
            run(self.tool("initdb").arg("-D").arg(folder).args(options), "")
        };
        LOCALES
            .into_iter()
            .skip(1)
            .fold(initdb(LOCALES[0]), |made, locale| made.or_else(|_| initdb(locale)))?;

        let name = |name: &str| format!("\"{}\"", name.replace('"', "\"\"").replace('\n', " "));
        let (mut statements, mut access) = (String::new(), String::new());
        for user in service.logins.iter().map(|login| &login.user).collect::<BTreeSet<_>>() {
            let verb = if user == SUPERUSER { "ALTER" } else { "CREATE" };
            let password = service.password_of(user);
            let literal = password.map_or("NULL".to_owned(), |password| {
                format!("'{}'", password.replace('\'', "''").replace('\n', " "))
            });
            statements += &format!(
                "{verb} ROLE {} SUPERUSER CREATEDB CREATEROLE LOGIN PASSWORD {literal}\n",
                name(user)
            );
            if password.is_none() {
                access += &format!("host all {} all trust\n", name(user));
            }
        }
        let mut made = BTreeSet::from([SUPERUSER, "template0", "template1"]);
        for login in service.logins.iter().filter(|login| made.insert(&login.database)) {
            statements += &format!("CREATE DATABASE {} OWNER {}\n", name(&login.database), name(&login.user));
        }
        // A statement that fails would be logged with its password.
        let options = ["-F", "-c", "exit_on_error=on", "-c", "log_min_error_statement=panic", SUPERUSER];
        run(self.tool("postgres").args(["--single", "-D"]).arg(folder).args(options), &statements)?;
        fs::write(folder.join("pg_hba.conf"), access + "host all all all md5\n")
    }
}

fn run(command: &mut Command, input: &str) -> io::Result<()> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes()).and_then(|()| io::Seek::rewind(&mut file))?;
    let output = command.stdin(file).stdout(Stdio::null()).output();
    let output =
        output.map_err(|error| io::Error::other(format!("{}: {error}", command.get_program().display())))?;
    if output.status.success() {
        Ok(())
    } else {
        Err(io::Error::other(text::tail(&String::from_utf8_lossy(&output.stderr), 3)))
    }
}

fn forget_old(templates: &Path) -> io::Result<()> {
    let mut all = paths_matching(templates, "postgres-*");
    all.sort_by_key(|template| template.metadata().and_then(|facts| facts.modified()).ok());
    all.iter().rev().skip(KEPT_TEMPLATES - 1).try_for_each(|template| delete_folder(template))
}
