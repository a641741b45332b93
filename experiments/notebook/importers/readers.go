package importers

// reader reads one tool's files.
type reader struct {
	// claims tells by content whether a file is the tool's. It should hold for one that is cut short.
	claims func(*file) bool
	// read hands over each trial of a file. An error names the file as broken; the trials handed over are kept.
	read func(f *file, add func(trial)) error
	// record, if set, is the name of the file that stands for a trial's whole folder, whose other files are then not tried.
	record string
}

// readers are tried in order.
var readers = []reader{
	exportReader, lemansReader, harborTrialReader, harborSettingsReader, harborJobReader, atifReader,
	inspectReader, inspectArchiveReader, miniReader,
}
