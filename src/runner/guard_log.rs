//! Keeps a test run's output as a log of bounded size.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, BufRead, BufReader, PipeReader, Read, Write},
};

const LOG_HEAD: usize = 4 << 20;
const LOG_TAIL: usize = 256 << 10;

/// Appends the start and the end of the output, and shows `read` each line. What follows `token` on a line goes to
/// `hear` instead.
pub fn keep(
    output: PipeReader,
    mut file: File,
    token: &str,
    hear: impl Fn(&str),
    read: impl Fn(&str),
) -> io::Result<()> {
    let mut output = BufReader::new(output);
    // The install and earlier tries of the same run count towards the bound.
    let mut total = usize::try_from(file.metadata()?.len()).unwrap_or(LOG_HEAD);
    let mut tail = VecDeque::new();
    let mut line = Vec::new();
    while (&mut output).take(64 << 10).read_until(b'\n', &mut line)? > 0 {
        let text = String::from_utf8_lossy(&line).into_owned();
        let marked = text.split_once(token);
        read(marked.map_or(&text, |(before, _)| before));
        if let Some((before, _)) = marked {
            line = if before.is_empty() { Vec::new() } else { format!("{before}\n").into_bytes() };
        }
        if total < LOG_HEAD {
            #[expect(
                clippy::let_underscore_must_use,
                reason = "the pipe must be drained even on a full disk, or the tests would block and be blamed"
            )]
            let _ = file.write_all(&line);
        } else {
            tail.extend(&line);
            tail.drain(..tail.len().saturating_sub(LOG_TAIL));
        }
        marked.iter().for_each(|(_, word)| hear(word.trim()));
        total += line.len();
        line.clear();
    }
    if tail.len() == LOG_TAIL {
        writeln!(file, "\n[mission: the middle of this log of {total} bytes is left out]")?;
    }
    file.write_all(tail.make_contiguous())
}
