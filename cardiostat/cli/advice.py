"""The library's advice, which is in Python, as advice for someone at the command line."""

import re

_OPTIONS = (
    "event|adjust|exclude|keep|workers|names|sep|decimal|skip|encoding|categorical|continuous|sheet|codebook|catalog"
    "|na|token|port|nonnormal"
)
_CODEBOOK = "in a codebook (cardiostat codebook FILE writes one, for --codebook)"

# What the command line cannot do is said another way, or left unsaid.
_REWORDINGS = {
    r'use cs\.Cohort\(data\)\.declare\(".*?", missing=\[(.*?)\]\)': rf"list \1 as missing {_CODEBOOK}",
    r"declare a range=\(lowest, highest\) that admits it": "give it a min and a max there that admit it",
    r"as in I\((.+?)\) or I\((.+? %in% c\(.+?\))\)": r"as in --outcome '\1' or --outcome '\2'",
    r"as in I\((.+?)\)\.": r"as in --outcome '\1'.",
    r"First declare missing any value that means not known": "Pass any value that means not known as --na",
    r"pass cluster=False": "pass --independent",
    r"(?:use|remove them with) drop_duplicates\(\)": "remove the copies from the file",
    r"merge them with recode\(\)": "spell them alike in the file",
    r"Band it with cut\(\), or pass": "Make it a condition, or pass",
    r', or (?:for odds ratios )?pass method="firth"': "",
    r" Confirm it with fisher_test\.": " Confirm it with Fisher's exact test.",
    r"; the audit's redundant\(\) lists all": "",
    r"; consider imputing": "",
    r" Use cs\.vfold\(.*?\)[^.]*\.": "",
    r" Use models=\[.*?\][^.]*\.": "",
    r" Load the file with cs\.read_data\(\)\.": "",
}


def in_shell_terms(text: str) -> str:
    for pattern, rewording in _REWORDINGS.items():
        text = re.sub(pattern, rewording, text)
    return re.sub(rf"""\b({_OPTIONS})=(?:\[?("[^"]*"|\d+)\]?)?""", lambda m: f"--{m[1]} {m[2] or ''}".strip(), text)
