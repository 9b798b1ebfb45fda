package exchange

import (
	"strings"

	"github.com/sluicemq/sluice/internal/message"
)

// The wildcards. They are special only in a binding, and only as a whole word.
const (
	oneWord  = "*"
	anyWords = "#"
)

// topicRouter matches routing keys against a trie of patterns. Both are words
// separated by dots. A word may be empty, but the empty string has no words.
//
// Trying each length for each "#" takes exponential time, and remembering what
// was tried takes memory for each call. Instead the walk below a "#" carries
// the set of all the places in the key that it may have reached. It therefore
// enters a node at most once, which also makes a binding match at most once.
type topicRouter[D Destination] struct {
	root topicNode[D]
}

// topicNode stands for the pattern spelled by the path to it. Only the root is
// ever without both bindings and children.
type topicNode[D Destination] struct {
	afterOneWord  *topicNode[D]
	afterAnyWords *topicNode[D]
	afterLiteral  nameIndex[*topicNode[D]]
	bound         bag[*Binding[D], D]
}

func (r *topicRouter[D]) Bind(b *Binding[D]) error {
	node := &r.root
	for _, word := range patternWords(b.Key) {
		child := node.child(word)
		if child == nil {
			child = &topicNode[D]{}
			node.setChild(word, child)
		}
		node = child
	}
	node.bound.add(b, b.Destination)
	return nil
}

func (r *topicRouter[D]) Unbind(b *Binding[D]) { r.root.unbind(b, patternWords(b.Key)) }

func (r *topicRouter[D]) Route(m *message.Message, into []D) []D {
	var room [usualKeyWords]keyWord
	if key, fits := splitKey(m.RoutingKey, room[:]); fits {
		return r.root.matchAt(&key, 0, into)
	}
	return r.routeLongKey(m.RoutingKey, into)
}

// routeLongKey is apart so that usual keys do not pay for its large stack frame.
//
//go:noinline
func (r *topicRouter[D]) routeLongKey(routingKey []byte, into []D) []D {
	var room [maxKeyWords]keyWord
	if key, fits := splitKey(routingKey, room[:]); fits {
		return r.root.matchAt(&key, 0, into)
	}
	return into // longer than AMQP can carry
}

func (r *topicRouter[D]) ReadsProperties() bool { return false }

func patternWords(pattern string) []string {
	if pattern == "" {
		return nil
	}
	return strings.Split(pattern, ".")
}

func (n *topicNode[D]) isLeaf() bool {
	return n.afterOneWord == nil && n.afterAnyWords == nil && n.afterLiteral.isEmpty()
}

func (n *topicNode[D]) child(word string) *topicNode[D] {
	switch word {
	case oneWord:
		return n.afterOneWord
	case anyWords:
		return n.afterAnyWords
	}
	return n.afterLiteral.get([]byte(word))
}

// setChild adds a child, or removes one if child is nil.
func (n *topicNode[D]) setChild(word string, child *topicNode[D]) {
	switch {
	case word == oneWord:
		n.afterOneWord = child
	case word == anyWords:
		n.afterAnyWords = child
	case child == nil:
		n.afterLiteral.remove(word)
	default:
		n.afterLiteral.add(word, child)
	}
}

func (n *topicNode[D]) unbind(b *Binding[D], words []string) {
	if len(words) == 0 {
		n.bound.remove(b)
		return
	}
	child := n.child(words[0])
	child.unbind(b, words[1:])
	if child.bound.isEmpty() && child.isLeaf() {
		n.setChild(words[0], nil)
	}
}

// matchAt matches n and all below it, when the path to n has no "#" and so has
// taken exactly the words before next.
func (n *topicNode[D]) matchAt(key *topicKey, next int, into []D) []D {
	for ; n != nil; next++ {
		if n.afterAnyWords != nil {
			into = n.afterAnyWords.matchFrom(key, next, into)
		}
		if next == len(key.words) {
			return append(into, n.bound.values...)
		}
		if n.afterOneWord != nil {
			into = n.afterOneWord.matchAt(key, next+1, into)
		}
		n = n.afterLiteral.get(key.word(next))
	}
	return into
}

// matchFrom matches n and all below it, when the path to n ends in a "#" that
// starts at the word first. A later start would reach nothing more.
func (n *topicNode[D]) matchFrom(key *topicKey, first int, into []D) []D {
	into = append(into, n.bound.values...)
	if n.isLeaf() {
		return into
	}
	return n.matchChildren(key, wordRange(first, len(key.words)), into)
}

// matchAfter matches n and all below it, when the last word of the path to n
// has taken any one of the words in taken, which is not empty.
func (n *topicNode[D]) matchAfter(key *topicKey, taken wordSet, into []D) []D {
	if last := len(key.words) - 1; taken.has(last) {
		into = append(into, n.bound.values...)
		taken.remove(last)
	}
	if n.isLeaf() {
		return into
	}
	return n.matchChildren(key, taken.successors(), into)
}

// matchChildren matches all below n, when any of the words in next may come
// next. If there are none, the path to n has taken the whole key.
func (n *topicNode[D]) matchChildren(key *topicKey, next wordSet, into []D) []D {
	first, found := next.first()
	if !found {
		first = len(key.words)
	}
	if n.afterAnyWords != nil {
		into = n.afterAnyWords.matchFrom(key, first, into)
	}
	if found && n.afterOneWord != nil {
		into = n.afterOneWord.matchAfter(key, next, into)
	}
	if n.afterLiteral.isEmpty() {
		return into
	}
	for ; found; first, found = next.first() {
		if child := n.afterLiteral.get(key.word(first)); child != nil {
			into = child.matchAfter(key, next.extract(key.occurrences(first)), into)
		} else {
			next.remove(first)
		}
	}
	return into
}
