from ringcrawl.node.common.child import frame as frame
