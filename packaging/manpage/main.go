// Manpage prints nd7(1), made of the help that the given nd7 prints.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 4 {
		log.Fatal("usage: manpage PROGRAM VERSION DATE")
	}
	p := page{program: os.Args[1]}
	fmt.Fprintf(&p, ".TH ND7 1 %q %q\n", os.Args[3], "nd7 "+os.Args[2])
	p.WriteString(".SH NAME\nnd7 \\- run a coding agent in a sandbox, and keep the record\n.SH DESCRIPTION\n")
	if err := p.describe(nil); err != nil {
		log.Fatal("manpage: ", err)
	}
	if _, err := os.Stdout.WriteString(p.String()); err != nil {
		log.Fatal("manpage: ", err)
	}
}

type page struct {
	strings.Builder
	program string
}

// describe adds the help of a command, and then that of each command under it.
func (p *page) describe(command []string) error {
	help, err := exec.Command(p.program, append([]string{"help"}, command...)...).Output()
	if err != nil {
		return fmt.Errorf("asking for help on %q: %w", command, err)
	}
	var verbs []string
	for i, block := range strings.Split(strings.TrimSpace(string(help)), "\n\n") {
		if strings.HasPrefix(block, `Use "nd7`) {
			continue // It points to the help that follows here.
		}
		if i > 0 {
			p.WriteString(".PP\n")
		}
		verbs = append(verbs, p.block(strings.Split(block, "\n"))...)
	}
	if !strings.Contains(string(help), " [command]\n") {
		return nil
	}
	if command == nil {
		p.WriteString(".SH COMMANDS\n")
	}
	for _, verb := range verbs {
		under := append(slices.Clone(command), verb)
		fmt.Fprintf(p, ".SS nd7 %s\n", escape(strings.Join(under, " ")))
		if err := p.describe(under); err != nil {
			return err
		}
	}
	return nil
}

// block adds prose, or a heading with indented rows. It returns the verbs that
// the rows name, if they can be a list of verbs.
func (p *page) block(lines []string) (verbs []string) {
	heading, rows := lines[0], lines[1:]
	switch {
	case !slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, " ") }):
		fmt.Fprintln(p, escape(strings.Join(lines, "\n")))
	case !strings.HasSuffix(heading, ":") || strings.HasPrefix(heading, " "):
		p.verbatim(lines)
	case heading == "Flags:" || heading == "Global Flags:":
		p.table(heading, rows)
	case heading == "Usage:" || heading == "Examples:" || heading == "Aliases:":
		fmt.Fprintln(p, ".I", heading)
		p.verbatim(rows)
	default:
		return p.table(heading, rows)
	}
	return nil
}

func (p *page) verbatim(lines []string) {
	fmt.Fprintf(p, ".nf\n%s\n.fi\n", escape(strings.Join(lines, "\n")))
}

// table adds rows of a term and its meaning, and returns the terms.
func (p *page) table(heading string, rows []string) (terms []string) {
	fmt.Fprintf(p, "\\fI%s\\fR\n", escape(heading))
	for _, row := range rows {
		term, meaning, _ := strings.Cut(strings.TrimSpace(row), "  ")
		if meaning == "" { // The longest verb has one space after it.
			term, meaning, _ = strings.Cut(term, " ")
		}
		fmt.Fprintf(p, ".TP\n\\fB%s\\fR\n%s\n", escape(term), escape(strings.TrimSpace(meaning)))
		terms = append(terms, term)
	}
	return terms
}

// escape keeps text from being read as requests, and commands fit to be copied.
func escape(text string) string {
	return strings.TrimPrefix(strings.NewReplacer(
		`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`, "\n.", "\n\\&.",
	).Replace("\n"+text), "\n")
}
