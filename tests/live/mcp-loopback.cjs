// Loaded before a Node server that would listen on every interface, to keep it on loopback.
const { Server } = require("node:net");

const listen = Server.prototype.listen;
Server.prototype.listen = function (port, ...rest) {
  // With a host, listen() looks it up first, and these servers ask for their port at once.
  const lookup = require("node:dns").lookup;
  require("node:dns").lookup = (host, options, done) =>
    options?.all ? done(null, [{ address: host, family: 4 }]) : (done ?? options)(null, host, 4);
  try {
    return listen.call(this, port, "127.0.0.1", ...rest.filter((arg) => typeof arg === "function"));
  } finally {
    require("node:dns").lookup = lookup;
  }
};
