package experiments

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/nightlab-dev/nightlab/internal/configfile"
	"github.com/nightlab-dev/nightlab/internal/filetree"
	"github.com/nightlab-dev/nightlab/internal/hostpath"
)

// The limits on a name and a description come from the Agent Skills format.
const (
	maxSkillName        = 64
	maxSkillDescription = 1024
	// MaxGivenBytes limits one skill's folder, and one given file.
	MaxGivenBytes = 32 << 20
)

var (
	skillName   = regexp.MustCompile(`^[\p{Ll}\p{Lo}0-9]+(-[\p{Ll}\p{Lo}0-9]+)*$`)
	frontMatter = regexp.MustCompile(`(?s)\A---[ \t]*(\n.*?)??\n---[ \t]*(?:\n|\z)`)
)

func (f *File) readSkills(written []string, at configfile.Path) (skills []Skill, err error) {
	seen := caselessNames{}
	for i, entry := range written {
		dirs, err := f.skillFolders(entry)
		if err != nil {
			return nil, f.doc.Errorf(at.Index(i), "%w", err)
		}
		for _, dir := range dirs {
			skill, err := readSkill(dir)
			if err != nil {
				return nil, err
			}
			if _, clash := seen.add(skill.Name); clash {
				return nil, f.doc.Errorf(at.Index(i), "there is already a skill named %q; list it once, or rename one", skill.Name)
			}
			if skill.Folder, err = f.storeSkill(dir); err != nil {
				return nil, f.doc.Errorf(at.Index(i), "skill %s: %w", skill.Name, err)
			}
			skills = append(skills, skill)
		}
	}
	slices.SortFunc(skills, func(a, b Skill) int { return cmp.Compare(a.Name, b.Name) })
	return skills, nil
}

func (f *File) skillFolders(written string) (dirs []string, err error) {
	matches, err := f.expand(written)
	if err != nil {
		return nil, err
	}
	for _, match := range matches {
		if filepath.Base(match) == SkillFile {
			match = filepath.Dir(match)
		}
		if hostpath.Exists(filepath.Join(match, SkillFile)) {
			dirs = append(dirs, match)
		}
	}
	if len(dirs) == 0 {
		return nil, fmt.Errorf("there is no %s in %q; name a skill's folder, relative to this file, or end the path with /* for the skills inside it", SkillFile, written)
	}
	return dirs, nil
}

func (f *File) storeSkill(dir string) (filetree.ID, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if hostpath.Holds(absolute, f.Source()) {
		return "", fmt.Errorf("its folder holds the experiment, which the agent must not read; give %s a folder of its own", SkillFile)
	}
	f.named = append(f.named, absolute)
	if f.store == nil {
		return "", nil
	}
	folder, err := f.importFolder(absolute)
	if err != nil {
		return "", err
	}
	if entry, err := f.store.Lookup(folder, SkillFile); err != nil || entry.Kind != filetree.File {
		return "", fmt.Errorf("its %s is a link, or git ignores it; make it a plain file that git would track", SkillFile)
	}
	_, err = f.store.Tar(folder, MaxGivenBytes)
	return folder, err
}

// readSkill checks the two keys that every agent needs. Other keys are allowed, since agents define their own.
func readSkill(dir string) (skill Skill, err error) {
	file := filepath.Join(dir, SkillFile)
	text, err := configfile.ReadText(file)
	if err != nil {
		return skill, err
	}
	found := frontMatter.FindStringSubmatch(text)
	if found == nil {
		return skill, &configfile.Error{File: file, Line: 1, Message: `there is no front matter; begin the file with "name:" and "description:" between two lines of ---`}
	}
	var keys map[string]json.RawMessage
	doc, err := configfile.Decode(file, []byte(found[1]), &keys)
	if err != nil {
		return skill, err
	}
	if json.Unmarshal(keys["name"], &skill.Name) != nil || !skillName.MatchString(skill.Name) || utf8.RuneCountInString(skill.Name) > maxSkillName {
		return skill, doc.Errorf(configfile.At("name"), `a skill needs a name of up to %d lower-case letters and digits, with single dashes between words; write one such as "name: release-notes"`, maxSkillName)
	}
	if folder := filepath.Base(dir); folder != skill.Name {
		return skill, doc.Errorf(configfile.At("name"), "the skill is named %q and its folder %q, which agents may refuse; give them the same name", skill.Name, folder)
	}
	err = json.Unmarshal(keys["description"], &skill.Description)
	skill.Description = strings.TrimSpace(skill.Description)
	if err != nil || skill.Description == "" || utf8.RuneCountInString(skill.Description) > maxSkillDescription {
		return skill, doc.Errorf(configfile.At("description"), `a skill needs a description of 1 to %d characters; say in "description:" what it does and when to use it`, maxSkillDescription)
	}
	return skill, nil
}
