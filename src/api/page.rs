//! Pages of a list. A token holds the last item's sort key, so items that come or go between two
//! pages shift no others.

use crate::model::{Reason, Result};

pub struct PageRequest<'a> {
    /// Names the list, so that another's token is refused.
    pub list: &'static str,
    /// 0: no limit.
    pub size: u32,
    pub token: &'a str,
}

impl PageRequest<'_> {
    /// `key` gives hex digits by which `items` are sorted, and no two items share a key.
    /// Returns the page, and the token for the next.
    pub fn take<T>(&self, mut items: Vec<T>, key: impl Fn(&T) -> String) -> Result<(Vec<T>, String)> {
        if let Some(last) = self.last_key()? {
            items.retain(|item| *key(item) > *last);
        }
        let size = self.size as usize;
        if size == 0 || items.len() <= size {
            return Ok((items, String::new()));
        }
        items.truncate(size);
        let next_token = format!("{}.{}", self.list, key(&items[size - 1]));
        Ok((items, next_token))
    }

    fn last_key(&self) -> Result<Option<&str>> {
        match self.token.split_once('.') {
            None if self.token.is_empty() => Ok(None),
            Some((list, key)) if list == self.list && key.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                Ok(Some(key))
            }
            _ => Err(Reason::BadRequest
                .because("the page token is not one of this list's")
                .hint("pass the last reply's `next_page_token` whole")),
        }
    }
}

/// A key that sorts as the number does.
pub fn ascending(number: u64) -> String {
    format!("{number:016x}")
}

pub fn descending(number: u64) -> String {
    ascending(!number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(items: &[u64], token: &str) -> Result<(Vec<u64>, String)> {
        PageRequest { list: "jobs", size: 2, token }.take(items.to_vec(), |item| ascending(*item))
    }

    #[test]
    fn an_item_that_leaves_between_two_pages_hides_no_other() {
        let (first, token) = page(&[1, 2, 16, 17], "").unwrap();
        assert_eq!(first, [1, 2]);
        assert_eq!(page(&[2, 16, 17], &token).unwrap(), (vec![16, 17], String::new()));
    }

    #[test]
    fn a_token_of_another_list_is_refused() {
        for token in ["trash.01", "jobs.zz", "7"] {
            assert_eq!(page(&[1], token).err().unwrap().reason, Reason::BadRequest);
        }
    }
}
