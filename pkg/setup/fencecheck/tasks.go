package fencecheck

// A task is a line that must work in the fence.
type task struct {
	what string
	// needs is the program without which it is not tried, if any.
	needs string
	line  string
}

// watcher is a script for Node that ends well once it has been told of a change in a subfolder.
const watcher = `const fs = require("fs"); fs.mkdirSync("a"); fs.watch("a", { recursive: true }, () => process.exit());
setInterval(() => fs.writeFileSync("a/file", ""), 50); setTimeout(() => process.exit(1), 5000)`

// everydayTasks use no network, and compile next to nothing, so that the check takes seconds.
var everydayTasks = []task{
	{
		what:  "temporary files",
		needs: "mktemp",
		line:  `file=$(mktemp) && echo a > "$file" && rm "$file" && rmdir "$(mktemp -d)"`,
	},
	{what: "here-documents", line: "read -r a <<END\na\nEND\nread -r b <<<b; test $a$b = ab"},
	{
		what: "git", needs: "git",
		line: "git init -q && echo a > a && git add a && git -c user.name=a -c user.email=a@example.com commit -qnm a",
	},
	{what: "a watcher", needs: "node", line: "node -e '" + watcher + "'"},
	{what: "npm", needs: "npm", line: "npm init -y && npm pkg get name"},
	{what: "Python", needs: "python3", line: `python3 -c 'import tempfile; tempfile.mkdtemp(); open("a", "w")'`},
	{what: "Go", needs: "go", line: "go mod init a && echo 'package a' > a.go && go build"},
	{what: "Rust", needs: "cargo", line: "cargo init -q --vcs none --name a && cargo check -q --offline"},
	{what: "Java", needs: "java", line: "java -version"},
	{what: "C", needs: "cc", line: "echo 'int main(void) { return 0; }' > a.c && cc -o a a.c && ./a"},
	{what: "make", needs: "make", line: `printf 'a:\n\t@touch a\n' > Makefile && make`},
	{what: "Ruby", needs: "ruby", line: `ruby -rtempfile -e 'Tempfile.new.close'`},
}
