// Mocha takes a single reporter. This one writes JUnit XML and also prints the usual output.
const { reporters } = require(require.resolve("mocha", { paths: [process.cwd()] }));

module.exports = class extends reporters.XUnit {
  constructor(runner, options) {
    super(runner, options);
    new reporters.Spec(runner, options);
  }
};
