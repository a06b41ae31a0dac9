//! Database migrations that have the same number. Each passes alone, and together they have no order.

use super::concern::{Concern, ConcernKind};
use crate::model::pattern::{Pattern, pattern};

/// The folder, the number and the name. The name leaves out what tells the two halves of one migration apart.
static MIGRATION: Pattern = pattern(
    r"(?ix) ^( (?:.*/)? (?:migrations?|migrate) (?:/[^/\d][^/]*)*? ) / v? 0* (\d+ (?:[._-]\d+)*) [_-]+ ([^/.]+?) (?:[_-](?:up|down))? (?:[/.]|$)",
);

pub fn is_migration(path: &str) -> bool {
    MIGRATION.is_match(path)
}

/// A concern for each of the `added` migrations whose number one of the `others` has, in the same folder.
pub fn clashes(added: &[String], others: &[String]) -> Vec<Concern> {
    let others: Vec<_> = others.iter().filter_map(|path| Some((path, MIGRATION.captures(path)?))).collect();
    let clash = |path: &String| {
        let own = MIGRATION.captures(path)?;
        let (rival, _) = others
            .iter()
            .find(|(_, other)| other[1] == own[1] && other[2] == own[2] && other[3] != own[3])?;
        Some(Concern::new(ConcernKind::MigrationClash, path, format!("has the same number as {rival}")))
    };
    added.iter().filter_map(clash).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_two_migrations_of_one_number_in_one_folder_clash() {
        let cases = [
            ("app/migrations/0002_email.py", "app/migrations/0002_phone.py", true),
            ("db/migration/V2__email.sql", "db/migration/V02__phone.sql", true),
            ("prisma/migrations/7_email/migration.sql", "prisma/migrations/7_phone/migration.sql", true),
            ("migrations/pg/2_email.up.sql", "migrations/pg/2_phone.up.sql", true),
            ("migrations/2_email.up.sql", "migrations/2_email.down.sql", false),
            ("migrations/2_email_up.sql", "migrations/2_email_down.sql", false),
            ("a/migrations/0002_email.py", "b/migrations/0002_phone.py", false),
            ("migrations/2024_01_01_1200_a.php", "migrations/2024_01_01_1300_b.php", false),
            ("docs/01_intro.md", "docs/01_start.md", false),
        ];
        for (added, other, is_clash) in cases {
            assert_eq!(!clashes(&[added.to_owned()], &[other.to_owned()]).is_empty(), is_clash, "{added}");
        }
    }
}
