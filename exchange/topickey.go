package exchange

import (
	"bytes"
	"math/bits"
)

const (
	maxKeyBytes   = 255 // a routing key is a short string
	maxKeyWords   = maxKeyBytes + 1
	usualKeyWords = 8
)

// topicKey is a routing key split into words. It lives on the stack of one
// call to Route.
type topicKey struct {
	text  []byte
	words []keyWord
}

type keyWord struct {
	start, end  uint8
	compared    bool // occurrences has been filled in
	occurrences wordSet
}

// splitKey keeps the words in room, which must be zeroed, if they fit.
func splitKey(text []byte, room []keyWord) (key topicKey, fits bool) {
	if len(text) == 0 || len(text) > maxKeyBytes {
		return topicKey{}, len(text) == 0
	}
	last := 0
	for i, char := range text {
		if char != '.' {
			continue
		}
		room[last].end = uint8(i)
		if last++; last == len(room) {
			return topicKey{}, false
		}
		room[last].start = uint8(i + 1)
	}
	room[last].end = uint8(len(text))
	return topicKey{text: text, words: room[:last+1]}, true
}

func (k *topicKey) word(index int) []byte {
	word := &k.words[index]
	return k.text[word.start:word.end]
}

// occurrences returns the word at index and the later words equal to it.
func (k *topicKey) occurrences(index int) *wordSet {
	word := &k.words[index]
	if !word.compared {
		word.compared = true
		text := k.word(index)
		word.occurrences.add(index)
		for later := index + 1; later < len(k.words); later++ {
			if bytes.Equal(k.word(later), text) {
				word.occurrences.add(later)
			}
		}
	}
	return &word.occurrences
}

const limbBits = 64

// wordSet is a set of indexes into the words of a key.
type wordSet [maxKeyWords / limbBits]uint64

// wordRange returns the indexes from first up to, but not including, end.
func wordRange(first, end int) (set wordSet) {
	for limb := 0; end > 0; limb, first, end = limb+1, first-limbBits, end-limbBits {
		// A shift by the whole width or more gives 0, so the mask is full.
		set[limb] = (1<<end - 1) &^ (1<<max(first, 0) - 1)
	}
	return set
}

func (s *wordSet) has(index int) bool { return s[index/limbBits]&(1<<(index%limbBits)) != 0 }
func (s *wordSet) add(index int)      { s[index/limbBits] |= 1 << (index % limbBits) }
func (s *wordSet) remove(index int)   { s[index/limbBits] &^= 1 << (index % limbBits) }

func (s *wordSet) first() (index int, found bool) {
	for limb := range s {
		if s[limb] != 0 {
			return limb*limbBits + bits.TrailingZeros64(s[limb]), true
		}
	}
	return 0, false
}

// successors returns the set with one added to each index.
func (s *wordSet) successors() (next wordSet) {
	var carry uint64
	for limb := range s {
		next[limb], carry = s[limb]<<1|carry, s[limb]>>(limbBits-1)
	}
	return next
}

// extract removes and returns the indexes that are also in wanted.
func (s *wordSet) extract(wanted *wordSet) (common wordSet) {
	for limb := range s {
		common[limb] = s[limb] & wanted[limb]
		s[limb] &^= wanted[limb]
	}
	return common
}
