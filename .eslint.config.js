const js = require('./tests/servers/node_modules/@eslint/js');

const known = (names) => ({ globals: Object.fromEntries(names.split(' ').map((name) => [name, 'readonly'])) });

module.exports = [
  js.configs.recommended,
  {
    ignores: ['host/**'],
    languageOptions: known('require module __dirname process console Buffer fetch setTimeout clearTimeout setInterval clearInterval __ENV __VU'),
  },
  {
    files: ['host/**'],
    languageOptions: {
      sourceType: 'script',
      ...known('document location navigator addEventListener getSelection Node ResizeObserver requestAnimationFrame'),
    },
  },
];
