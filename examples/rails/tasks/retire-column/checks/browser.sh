set -eux

# A script draws the catalogue, so only a browser sees it. The time budget lets its fetch finish.
page=$(chromium --headless --no-sandbox --disable-gpu --virtual-time-budget=10000 --dump-dom http://127.0.0.1:3000)

[[ $page == *'Dracula by Bram Stoker'*'Middlemarch by George Eliot'* ]]
[[ ${page,,} != *shelf* && $page != *undefined* ]]
