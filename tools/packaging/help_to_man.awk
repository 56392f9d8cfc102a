# Turns our --help into a man page, keeping the lines of the examples. Variables: page, version, related.

# Letter by letter, since awks disagree on backslashes in gsub.
function roff(text,    out, i, letter) {
    for (i = 1; i <= length(text); i++) {
        letter = substr(text, i, 1)
        out = out (letter == "\\" ? "\\e" : letter == "-" ? "\\-" : letter == "'" ? "\\(aq" : letter)
    }
    return "\\&" out
}

function begin_section(title) {
    if (section == "EXAMPLES") print ".EE"
    section = title
    print ".SH " title
    if (section == "EXAMPLES") print ".EX"
}

NR == 1 {
    print ".TH " toupper(page) " 1 \"\" \"Wipecast " version "\" \"Wipecast Manual\"\n.nh\n.ad l"
    begin_section("NAME")
    sub(/\.$/, "")
    print page " \\- " $0
    next
}
/^$/ { after_blank = 1; next }
sub(/^Usage: /, "") { begin_section("SYNOPSIS"); print roff($0); next }
/^[A-Z][A-Za-z ]*:$/ { sub(/:$/, ""); begin_section(toupper($0)); next }
sub(/^Exit codes: /, "") { begin_section("EXIT STATUS"); print roff($0); after_blank = 0; next }
section == "EXAMPLES" && sub(/^  /, "") { print roff($0); next }

# A flag or a command, then its meaning after a gap or on the next line.
/^  [^ ]/ {
    sub(/^  /, "")
    gap = match($0, /  +/)
    print ".TP\n\\fB" roff(gap ? substr($0, 1, gap - 1) : $0) "\\fR"
    if (gap) print roff(substr($0, gap + RLENGTH))
    next
}
sub(/^ +/, "") { print roff($0); next }

{
    if (section == "EXAMPLES" || (after_blank && section != "NOTES")) begin_section("NOTES")
    else if (after_blank) print ".PP"
    after_blank = 0
    print roff($0)
}

END {
    begin_section("SEE ALSO")
    count = split(related, pages, " ")
    for (i = 1; i <= count; i++) print ".BR " pages[i] " (1)" (i < count ? "," : "")
}
