package fulltext

import (
	"strings"
	"sync"
)

const stopWordList = `
	a an the this that these those some any each every all both other another such same
	i me my mine myself we us our ours you your yours he him his she her hers it its they them their theirs one ones
	someone something anything
	am is are was were be been being do does did done doing have has had having will would shall should can could
	may might must
	s t d ll m re ve don doesn didn isn aren wasn weren haven hasn
	what which who whom whose when where why how whether many much kind sort
	and or but if so as than then because while of to in on at by for from with about into onto over up out off
	not no there here very just also too ever again still really please tell remind remember know`

// irregularForms has groups with commas between them. Each is a plain form, followed by its other forms.
const irregularForms = `
	become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
	choose chose chosen, come came, draw drew drawn, drink drank drunk, drive drove driven, eat ate eaten,
	fall fell fallen, feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten,
	freeze froze frozen, get got gotten, give gave given, go went gone goes, grow grew grown, hear heard,
	hide hid hidden, hold held, keep kept, know knew known, lead led, learn learnt, lend lent, lose lost, make made,
	mean meant, meet met, pay paid, ride rode ridden, run ran, say said, see seen, sell sold, send sent, shoot shot,
	sing sang sung, sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen,
	swim swam swum, take took taken, teach taught, tell told, think thought, throw threw thrown,
	understand understood, wake woke woken, wear wore worn, win won, write wrote written, child children, man men,
	woman women, person people, foot feet, tooth teeth, mouse mice, wife wives, knife knives, color colour colours,
	favorite favourite favourites, center centre, neighbor neighbour neighbours, mother mom mum, father dad`

// stopWords are indexed, but left out of a question that has other words.
var stopWords = sync.OnceValue(func() map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(stopWordList) {
		set[word] = true
	}
	return set
})

// irregular maps the forms that a stemmer cannot bring together to their plain form. Those that are other words too,
// such as left and saw, stay apart.
var irregular = sync.OnceValue(func() map[string]string {
	plain := map[string]string{}
	for forms := range strings.SplitSeq(irregularForms, ",") {
		all := strings.Fields(forms)
		for _, form := range all[1:] {
			plain[form] = all[0]
		}
	}
	return plain
})
