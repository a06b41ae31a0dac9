//! The values that must not leave the machine: finds them in a job's surroundings, and then in other text.
//!
//! A value is a secret by its variable's name or by its own form. Nothing here prints one.

use std::{cmp::Reverse, collections::BTreeSet};

use regex::bytes::Regex;

use crate::model::pattern::{Pattern, pattern};

/// What stands in the place of a secret.
const MASK: &str = "[secret]";
const SHORTEST: usize = 6;
/// A shorter value of letters alone, such as `postgres`, is also an ordinary word.
const SHORTEST_WORD: usize = 12;

static SECRET_NAME: Pattern = pattern(
    r"(?i)(secret|passw(or)?d|passphrase|token|credentials?|apikey)([_.-]|$)|(^|[_.-])(key|pass|auth|salt|pat)([_.-]|$)|[_.-]pwd$",
);
/// These say where a secret is or how it is used, or are meant to be seen.
static PUBLIC_NAME: Pattern = pattern(
    r"(?i)(^|[_.-])(public|publishable|git_config)[_.-]|(cache|sort|partition|primary|foreign|routing|object|project)[_.-]key|[_.-](file|path|dir|sock|name|url|uri|endpoint|host|user|username|type|method|mode|backend|provider|domain|header|prefix|env|ttl)$",
);
static SECRET_FORM: Pattern = pattern(
    r"(?x)\b( (?:ghp|gho|ghu|ghs|ghr)_[A-Za-z0-9]{20,} | github_pat_\w{20,} | glpat-[\w-]{20,}
      | (?:sk|rk)[-_][\w-]{20,} | xox[a-z]-[\w-]{10,}
      | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,} | (?:npm|hf)_[A-Za-z0-9]{30,} | pypi-[\w-]{30,} | eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,} )",
);
static URL_PASSWORD: Pattern = pattern(r#"://[^/\s:@'"]*:([^/\s'"]+)@"#);
/// As in a `.env` file, a shell command, YAML or JSON, and options such as `--password VALUE`.
static ASSIGNMENT: Pattern = pattern(
    r#"(?x) (?: --([\w-]+)[=\ ] | ([A-Za-z_][\w.-]*) ["']? [\ \t]* [=:] [\ \t]* ) (?: (?i:bearer|basic|token)\ )?
       (?: "([^"\n]*)" | '([^'\n]*)' | ([^\s"';&?]+) )"#,
);
static HEADER: Pattern = pattern(r#"(?i)\bauthorization: *(?:bearer|basic|token) +([^\s"']+)"#);
/// Its first line alone on a line, or else with the start of the key after it, as in a JSON string.
static PRIVATE_KEY: Pattern = pattern(
    r#"(?mx) ^[\ \t]* -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY(?:\ BLOCK)?----- \r?$ \s* \S*
      | -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY(?:\ BLOCK)?----- (?:\\+[rn]|[\s"'+,])+ [A-Za-z0-9+/]{16,}"#,
);
static WHOLE_PRIVATE_KEY: Pattern = pattern(
    r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----)(?:[^\n]{16,}?|\r?\n.*?)(-----END [A-Z ]*PRIVATE KEY)",
);

fn is_secret_by_name(name: &str, value: &str) -> bool {
    let is_place = value.starts_with(['/', '~', '$', '<', '{']) || value.contains("://");
    SECRET_NAME.is_match(name) && !PUBLIC_NAME.is_match(name) && !is_place
}

/// Whether the variable holds a key, a token or a password, and not just an address that has one.
pub fn is_key(name: &str, value: &str) -> bool {
    is_secret_by_name(name, value) || SECRET_FORM.is_match(value)
}

/// The secrets as they are gathered. Each has the name that a person knows it by.
#[derive(Default)]
pub struct SecretSources(Vec<(String, String)>);

impl SecretSources {
    pub fn add_variable(&mut self, name: &str, value: &str) {
        if is_secret_by_name(name, value) {
            self.add(name, value, format!("{name}={value}"));
        }
        self.add_forms(name, value);
    }

    /// The text of a file of settings, or a command. `source` names it.
    pub fn add_text(&mut self, source: &str, text: &str) {
        for found in ASSIGNMENT.captures_iter(text) {
            let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
            if let (Some(name), Some(value)) = (groups.next(), groups.next()) {
                self.add_variable(name, value);
            }
        }
        self.add_forms(source, text);
    }

    fn add_forms(&mut self, name: &str, text: &str) {
        for found in SECRET_FORM.captures_iter(text).chain(HEADER.captures_iter(text)) {
            self.add(name, &found[1], found[0].to_owned());
        }
        for found in URL_PASSWORD.captures_iter(text).filter(|found| !found[1].starts_with(['$', '<', '{'])) {
            self.add(name, &found[1], format!(":{}@", &found[1]));
        }
    }

    /// A value that is also a word or a number counts only `in_context`.
    fn add(&mut self, name: &str, value: &str, in_context: String) {
        let is_plain = value.chars().all(char::is_alphabetic) || value.chars().all(char::is_numeric);
        let text = if is_plain && value.len() < SHORTEST_WORD { in_context } else { value.to_owned() };
        if value.len() >= SHORTEST && self.0.iter().all(|(_, known)| *known != text) {
            self.0.push((name.to_owned(), text));
        }
    }

    pub fn finish(mut self) -> Secrets {
        self.0.sort_by_key(|(_, value)| Reverse(value.len()));
        let literals: Vec<_> = self.0.iter().map(|(_, value)| regex::escape(value)).collect();
        let search = regex::bytes::RegexBuilder::new(&literals.join("|")).size_limit(usize::MAX).build();
        Secrets { search: search.ok().filter(|_| !literals.is_empty()), known: self.0 }
    }
}

#[derive(Default)]
pub struct Secrets {
    known: Vec<(String, String)>,
    search: Option<Regex>,
}

/// One secret in some text.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Leak {
    /// For people.
    pub what: String,
    /// To tell it from others. It must not be stored or printed.
    pub text: String,
}

impl Secrets {
    /// Those of one command, or one file of settings.
    pub fn of_text(text: &str) -> Self {
        let mut sources = SecretSources::default();
        sources.add_text("the text", text);
        sources.finish()
    }

    /// The known values in the bytes, and any private key.
    pub fn find(&self, bytes: &[u8]) -> BTreeSet<Leak> {
        let found = self.search.iter().flat_map(|search| search.find_iter(bytes));
        let known = found
            .filter_map(|found| self.known.iter().find(|(_, value)| value.as_bytes() == found.as_bytes()));
        let mut leaks: BTreeSet<_> = known
            .map(|(name, value)| Leak { what: format!("the secret in {name}"), text: value.clone() })
            .collect();
        let text = String::from_utf8_lossy(bytes);
        if text.contains("PRIVATE KEY") {
            let keys = PRIVATE_KEY.find_iter(&text);
            leaks.extend(
                keys.map(|key| Leak { what: "a private key".to_owned(), text: key.as_str().to_owned() }),
            );
        }
        leaks
    }

    /// The same bytes with stars for each known value, so that a reader keeps its place in a log. `None` if it has none.
    pub fn overwrite(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let search = self.search.as_ref().filter(|search| search.is_match(bytes))?;
        Some(
            search
                .replace_all(bytes, |found: &regex::bytes::Captures| vec![b'*'; found[0].len()])
                .into_owned(),
        )
    }

    pub fn redact(&self, text: &str) -> String {
        let masked = match &self.search {
            Some(search) => {
                String::from_utf8_lossy(&search.replace_all(text.as_bytes(), MASK.as_bytes())).into_owned()
            }
            None => text.to_owned(),
        };
        if !masked.contains("PRIVATE KEY") {
            return masked;
        }
        // It keeps the number of lines, by which a patch and its comments go.
        let hide = |key: &regex::Captures| {
            let lines: Vec<_> = key[0][key[1].len()..key[0].len() - key[2].len()].split('\n').collect();
            let sign = |line: &&str| {
                line.get(..1).filter(|sign| "+- ".contains(sign)).unwrap_or_default().to_owned()
            };
            let last = lines.len() - 1;
            let hidden = lines.iter().enumerate().map(|(at, line)| match at {
                _ if last == 0 => MASK.to_owned(),
                0 => String::new(),
                _ if at == last => sign(line),
                _ => sign(line) + MASK,
            });
            format!("{}{}{}", &key[1], hidden.collect::<Vec<_>>().join("\n"), &key[2])
        };
        WHOLE_PRIVATE_KEY.replace_all(&masked, hide).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_secret_by_its_name_or_its_form() {
        let value = "v4lue-0f-some-length";
        for source in [
            format!("DB_PASSWORD={value}"),
            format!("export API_KEY=\"{value}\"\r\n"),
            format!("\u{feff}PGPASSWORD = '{value}'"),
            format!("DATABASE_URL=postgres://app:{value}@db/app"),
            format!("URL=https://example.com/?token={value}&page=2"),
            format!("psql --password {value} && true"),
            format!("curl -H 'Authorization: Bearer {value}' example.com"),
            format!("{{\"clientSecret\": \"{value}\"}}"),
        ] {
            assert_eq!(Secrets::of_text(&source).redact(&format!("a {value} b")), "a [secret] b", "{source}");
        }
        let token = format!("ghp_{}", "a1".repeat(18));
        assert_eq!(Secrets::of_text(&format!("ANYTHING={token}")).find(token.as_bytes()).len(), 1);
    }

    #[test]
    fn ordinary_settings_are_no_secrets() {
        let settings = "PORT=80\nGIT_AUTHOR_NAME=Somebody\nSSH_AUTH_SOCK=/tmp/agent.1\nMAX_TOKENS=100000\nCACHE_KEY=build-cache-v2\n\
                        TOKEN_URL=example.com/token\nPUBLIC_KEY=abcdef123456\nPASSWORD=$FROM_ELSEWHERE";
        assert!(Secrets::of_text(settings).find(settings.as_bytes()).is_empty());
    }

    #[test]
    fn a_password_that_is_a_word_counts_only_as_a_password() {
        let secrets = Secrets::of_text("DB_PASSWORD=postgres\nURL=postgres://app:postgres@db");
        assert_eq!(secrets.redact("use postgres; DB_PASSWORD=postgres"), "use postgres; [secret]");
        assert_eq!(secrets.find(b"//app:postgres@db").len(), 1);
    }

    #[test]
    fn a_private_key_is_found_in_any_quoting_and_its_lines_are_hidden() {
        let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} RSA PRIVATE KEY-----"));
        let body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC";
        let secrets = Secrets::default();
        for text in [
            format!("key: |\n  {begin}\n  {body}\n  {end}\n"),
            format!("{{\"key\": \"{begin}\\n{body}\\n{end}\"}}"),
        ] {
            assert_eq!(secrets.find(text.as_bytes()).len(), 1, "{text}");
            let hidden = secrets.redact(&text);
            assert!(!hidden.contains(body) && hidden.lines().count() == text.lines().count(), "{hidden}");
        }
        assert!(secrets.find(format!("if pem.starts_with(\"{begin}\") {{").as_bytes()).is_empty());
    }
}
