/** What can go into an element. False, undefined and "" are left out. */
type Content = Node | string | false | undefined;
