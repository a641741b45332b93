# The first process of a BusyBox container that shares a sandbox's network. It
# prints "ready", and then a number for each connection, whose bytes pass through
# the pipes /NUMBER.from and /NUMBER.to.
port=$1

listening() { cat /proc/net/tcp /proc/net/tcp6 | grep -q ":$(printf %04X "$port") 0*:0000 0A"; }
if listening; then
	echo "address already in use"
	exit
fi

cat >/serve <<'END'
#!/bin/sh
mkfifo /$$.from /$$.to
echo $$ >/proc/1/fd/1
exec 3<&0
# Not cat, whose sendfile would keep the pipe locked while the socket is silent.
dd bs=65536 <&3 >/$$.from 2>/dev/null &
cat /$$.to
kill $!
wait
rm /$$.from /$$.to
END
chmod +x /serve

# One build of nc binds to the address, and the other accepts only from it.
nc -ll -p "$port" 127.0.0.1 -e /serve 2>/failure &
until listening; do
	kill -0 $! || exec head -n 1 /failure
	usleep 5000
done
echo ready
while read -r _; do :; done
