//! Tells a person's half-typed text from an empty input.

/// A word that ends in one of these is a prompt, or the frame of an input box.
const PROMPT_ENDS: [char; 13] = ['>', '❯', '›', '»', '$', '#', '%', ':', ']', '!', '*', '│', '┃'];

/// `before_cursor` is the start of the cursor's row. An input's own hint comes after the cursor.
pub fn is_draft(before_cursor: &str) -> bool {
    let words: Vec<_> = before_cursor.split_whitespace().collect();
    // Without a prompt, the row goes on with text that began above it.
    let typed_from = words.iter().position(|word| word.ends_with(PROMPT_ENDS)).map_or(0, |prompt| prompt + 1);
    words[typed_from..].iter().any(|word| word.contains(|c| !PROMPT_ENDS.contains(&c)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_after_a_prompt_is_a_draft_and_a_prompt_alone_is_none() {
        for empty in
            ["", "   ", "> ", "❯\u{a0}", "│ > ", "  ┃  ", "aider> ", "(venv) me@host:~$ ", "Go on? [y/n] "]
        {
            assert!(!is_draft(empty), "{empty:?}");
        }
        for draft in ["> delete all the ", "❯ why?", "│ > /", "  second line", "aider> see:", "› 日本語"]
        {
            assert!(is_draft(draft), "{draft:?}");
        }
    }
}
