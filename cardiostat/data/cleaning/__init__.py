"""The work behind a cohort's verbs. No verb is told the outcome."""
