package openid

import "slices"

// Claims are what a provider says of whoever has signed in.
type Claims struct {
	Subject string
	// info is nil unless the userinfo endpoint was asked.
	token, info claimSet
}

type claimSet map[string]any

func (s claimSet) hasAll(names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return s[name] == nil || s[name] == "" })
}

// Texts reads a claim that is a list of strings, or one string.
func (c Claims) Texts(name string) (texts []string) {
	value := c.token[name]
	if !c.token.hasAll([]string{name}) {
		value = c.info[name]
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		if text, ok := item.(string); ok && text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// Withholds reports whether the provider only points to a claim, as Microsoft Entra does for somebody
// in more than 200 groups.
func (c Claims) Withholds(name string) bool {
	pointers, _ := c.token["_claim_names"].(map[string]any)
	return pointers[name] != nil && c.Texts(name) == nil
}

// Email takes the address and whether it is verified from one source, so that the word for one
// address never passes for another's.
func (c Claims) Email() (address string, verified bool) {
	source := c.token
	if c.info != nil {
		source = c.info
	}
	address, _ = source["email"].(string)
	// Some providers send the boolean as a string.
	return address, source["email_verified"] == true || source["email_verified"] == "true"
}
