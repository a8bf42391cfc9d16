import fc from "fast-check";

const PIECES = [
  ...[" ", "'", '"', "\\", "$(id)", "`id`", "$HOME", ";", "&", "|", "*", "~", "#", "-", "=", "%s", "{{ x }}", "!"],
  ...["<a>", "&amp;", "]]>", ": ", "- ", "yes", "no", "~", "0644", "1.30", "12:30:45", "null", "2026-01-01"],
  ...["\n", "\t", "\r", "é", "日本", "😀", "\u0085", "\u2028", "\u007f", "x"],
];

/** Text made of whatever means something to a shell, XML or YAML. */
export const awkwardText = fc.array(fc.constantFrom(...PIECES), { maxLength: 6 }).map((pieces) => pieces.join(""));
