mkdir inbox
while read -r name text; do echo "$text" >"inbox/$name.txt"; done <notices.txt
