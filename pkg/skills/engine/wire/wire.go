// Package wire is what skills-bridge and drawbridge-runner say to each other, a line of JSON at a time.
package wire

// A Job goes to the runner as its first line of JSON.
type Job struct {
	// Files are the skill's, by their paths with forward slashes, and Entry is the one to start from.
	Files map[string]string `json:",omitempty"`
	Entry string
	// Bundle, from an earlier run of the same files, stands in for them.
	Bundle string
	Args   []string
	Memory int64
}

// A Message comes from the runner. The last has Done set. A Fetch or a Read is answered with an Answer.
type Message struct {
	Bundle string   `json:",omitempty"`
	Log    string   `json:",omitempty"`
	Fetch  *Request `json:",omitempty"`
	Read   *string  `json:",omitempty"`

	Done          bool
	Result, Error string
}

// A Request is a script's call of fetch.
type Request struct {
	URL, Method, Body string
	Headers           map[string]string
	// Redirect is "manual" if redirects are not to be followed.
	Redirect string
}

// An Answer is a file's text in Body, or a web server's response.
type Answer struct {
	Error      string
	Body       string
	Status     int
	StatusText string
	URL        string
	Headers    map[string]string
}
